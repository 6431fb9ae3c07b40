---
- name: Grow the inventory
  hosts: spare
  gather_facts: false
  tasks:
    - name: Put the spare host into the nodegroup
      ansible.builtin.group_by:
        key: hpc_compute
      changed_when: false

- name: Deploy the grown cluster
  ansible.builtin.import_playbook: ../shared/converge.yml
