---
- name: Restart the daemons that run
  ansible.builtin.import_tasks: waves/run.yml
  vars:
    _openhpc_purpose: restart
    _openhpc_planner: "{{ inventory_hostname }}"
