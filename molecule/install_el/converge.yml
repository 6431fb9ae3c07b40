---
- name: Install OpenHPC, as an image build does
  hosts: all
  gather_facts: false
  vars_files: [vars/site.yml]
  tasks:
    - name: Install
      ansible.builtin.import_role:
        name: openhpc
        tasks_from: install-ohpc.yml
