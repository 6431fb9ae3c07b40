---
- name: Converge to the declared cluster
  ansible.builtin.import_tasks: waves/run.yml
  vars:
    _openhpc_purpose: converge
    _openhpc_planner: "{{ openhpc_slurm_control_host }}"

- name: Run the restarts that other tasks asked for
  ansible.builtin.meta: flush_handlers
