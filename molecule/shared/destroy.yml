---
- name: Destroy the hosts
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Take the cluster down
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, down, "{{ lookup('env', 'SLURMWRIGHT_CLUSTER') }}"]
      changed_when: true
