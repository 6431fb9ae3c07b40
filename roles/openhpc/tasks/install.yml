---
# The name that install-ohpc.yml had up to stackhpc.openhpc 1.3.
- name: Install OpenHPC
  ansible.builtin.import_tasks: install-ohpc.yml
