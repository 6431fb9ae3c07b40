---
- name: Create hosts that have no Slurm
  hosts: localhost
  gather_facts: false
  vars:
    # One image serves every installation scenario, so it also holds the tools that stand in for Enterprise Linux.
    image:
      - --suite={{ lookup('env', 'SLURMWRIGHT_SUITE') }}
      - --without-slurm
      - --package=dnf
      - --package=rpm
      - --package=createrepo-c
      - --package=gnupg
    cluster:
      - --inventory={{ molecule_ephemeral_directory }}/inventory/lab.json
      - "{{ lookup('env', 'SLURMWRIGHT_CLUSTER') }}"
  tasks:
    - name: Boot the platforms and add the lab's inventory to Molecule's
      ansible.builtin.command:
        argv: "{{ [ansible_playbook_python, '-m', 'lab', 'up'] + image + cluster + groups['all'] }}"
      changed_when: true
