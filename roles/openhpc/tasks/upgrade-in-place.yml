---
- name: Upgrade Slurm's packages under the daemons that run
  ansible.builtin.import_tasks: waves/run.yml
  vars:
    _openhpc_purpose: upgrade
    _openhpc_planner: "{{ openhpc_slurm_control_host }}"
