---
# Upgrades Slurm's packages in place, under running jobs. It needs no variables. See docs/upgrading.md.
- name: Upgrade Slurm
  hosts: "{{ slurm_hosts | default('all') }}"
  gather_facts: false
  become: true
  strategy: linear
  tasks:
    - name: Plan the upgrade, and carry it out
      ansible.builtin.import_role:
        name: slurmwright.hpc.openhpc
        tasks_from: upgrade-in-place.yml
