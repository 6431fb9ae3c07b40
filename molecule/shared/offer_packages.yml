---
- name: Give the hosts a repository of Debian's Slurm, or of the packages given
  hosts: localhost
  gather_facts: false
  vars:
    slurm: [slurmctld, slurmd, slurmdbd, slurm-client, default-mysql-client]
  tasks:
    - name: Fetch the packages and publish them
      ansible.builtin.command:
        argv: "{{ [ansible_playbook_python, playbook_dir ~ '/offer_packages.py'] + packages | default(slurm) }}"
      changed_when: true
