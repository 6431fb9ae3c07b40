---
# Copies a cluster's state, database, configuration and keys into backup_file. See docs/backups.md.
- name: Back up the cluster
  hosts: "{{ slurm_hosts | default('all') }}"
  gather_facts: false
  become: true
  strategy: linear
  tasks:
    - name: Check backup_file # noqa: run-once[task]
      slurmwright.hpc.backup_stage: {stage: begin_backup}
      run_once: true

    - name: Read each host
      slurmwright.hpc.backup_stage: {stage: look}

    - name: Choose a host to plan on # noqa: run-once[task]
      slurmwright.hpc.backup_stage: {stage: choose}
      run_once: true
      register: _backup_choice

    - name: Find the controller and the database # noqa: run-once[task]
      slurmwright.hpc.backup_stage: {stage: plan}
      run_once: true
      delegate_to: "{{ _backup_choice.planner }}"
      register: _backup_plan

    - name: Fetch the copies # noqa: run-once[task]
      slurmwright.hpc.backup_stage: {stage: take, number: "{{ _backup_number }}"}
      run_once: true
      delegate_to: "{{ item.host }}"
      loop: "{{ _backup_plan.tasks }}"
      loop_control: {index_var: _backup_number, label: "{{ item.title }}"}

    - name: Write backup_file, and read it back # noqa: run-once[task]
      slurmwright.hpc.backup_stage: {stage: write}
      run_once: true

    - name: Report # noqa: run-once[task]
      slurmwright.hpc.backup_stage: {stage: report}
      run_once: true
