---
# Restarts every Slurm daemon that runs, in order, each verified. Jobs keep running. It needs no variables.
- name: Restart the cluster
  hosts: "{{ slurm_hosts | default('all') }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  module_defaults:
    slurmwright.hpc.slurm_service:
      state: restarted
      conf_path: &conf_path "{{ openhpc_slurm_conf_path | default(omit) }}"
  vars:
    running: "{{ slurm.daemons | dict2items | selectattr('value.running') | map(attribute='key') | list }}"
  tasks:
    - name: Find the daemons that run
      slurmwright.hpc.slurm_info:
        conf_path: *conf_path
      register: slurm

    - name: Restart munge
      slurmwright.hpc.slurm_service:
        name: munge
      when: "'munge' in running"

    - name: Restart slurmdbd
      slurmwright.hpc.slurm_service:
        name: slurmdbd
      when: "'slurmdbd' in running"

    - name: Restart slurmctld, one controller at a time
      slurmwright.hpc.slurm_service:
        name: slurmctld
      when: "'slurmctld' in running"
      throttle: 1

    - name: Collect the nodes
      ansible.builtin.group_by:
        key: slurmwright_restart_nodes
      when: "'slurmd' in running"
      changed_when: false

    - name: Restart slurmd on one node
      slurmwright.hpc.slurm_service:
        name: slurmd
      when: inventory_hostname == groups.slurmwright_restart_nodes | default(['']) | first

    - name: Restart slurmd on the other nodes
      slurmwright.hpc.slurm_service:
        name: slurmd
      when: "'slurmd' in running and inventory_hostname != groups.slurmwright_restart_nodes | first"

    - name: Restart sackd and slurmrestd
      slurmwright.hpc.slurm_service:
        name: "{{ item }}"
      loop: "{{ ['sackd', 'slurmrestd'] | select('in', running) | list }}"

    - name: Verify the nodes from the controller
      slurmwright.hpc.slurm_health:
        nodes: "{{ groups.slurmwright_restart_nodes | default([]) }}"
        conf_path: *conf_path
      when: "'slurmctld' in running"
