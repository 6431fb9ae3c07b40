---
# Restarts every Slurm daemon that runs, in order, each verified. Jobs keep running. It needs no variables.
- name: Restart the cluster
  hosts: "{{ slurm_hosts | default('all') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Plan the restarts, and carry them out
      ansible.builtin.import_role:
        name: slurmwright.hpc.openhpc
        tasks_from: restart.yml
