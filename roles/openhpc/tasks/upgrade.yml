---
- name: Back up the database, and let slurmdbd convert it
  ansible.builtin.import_tasks: waves/run.yml
  vars:
    _openhpc_purpose: convert
    _openhpc_planner: "{{ inventory_hostname }}"
