---
# Brings a controller back from backup_file, with its queue and its history. See docs/backups.md.
- name: Restore the cluster
  hosts: "{{ slurm_hosts | default('all') }}"
  gather_facts: false
  become: true
  strategy: linear
  tasks:
    - name: Read backup_file # noqa: run-once[task]
      slurmwright.hpc.backup_stage: {stage: begin_restore}
      run_once: true

    - name: Read each host
      slurmwright.hpc.backup_stage: {stage: look}

    - name: Choose a host to plan on # noqa: run-once[task]
      slurmwright.hpc.backup_stage: {stage: choose}
      run_once: true
      register: _restore_choice

    - name: Check the backup, and find its controller # noqa: run-once[task]
      slurmwright.hpc.backup_stage: {stage: plan}
      run_once: true
      delegate_to: "{{ _restore_choice.planner }}"
      register: _restore_controller

    - name: Find its other hosts # noqa: run-once[task]
      slurmwright.hpc.backup_stage: {stage: plan}
      run_once: true
      delegate_to: "{{ _restore_controller.planner }}"
      register: _restore_hosts

    - name: Inspect those hosts # noqa: run-once[task]
      slurmwright.hpc.backup_stage: {stage: take, number: "{{ _backup_number }}"}
      run_once: true
      delegate_to: "{{ item.host }}"
      loop: "{{ _restore_hosts.tasks }}"
      loop_control: {index_var: _backup_number, label: "{{ item.title }}"}

    - name: Say what the restore will do # noqa: run-once[task]
      slurmwright.hpc.backup_stage: {stage: plan}
      run_once: true
      delegate_to: "{{ _restore_hosts.planner }}"
      register: _restore_preparation

    - name: Send the backup, stop the daemons, and keep what they had # noqa: run-once[task]
      slurmwright.hpc.backup_stage: {stage: take, number: "{{ _backup_number }}"}
      run_once: true
      delegate_to: "{{ item.host }}"
      loop: "{{ _restore_preparation.tasks }}"
      loop_control: {index_var: _backup_number, label: "{{ item.title }}"}

    - name: Ask the nodes again, since jobs may have started
      slurmwright.hpc.backup_stage: {stage: look}
      when: _restore_preparation.looks_again

    - name: Check again # noqa: run-once[task]
      slurmwright.hpc.backup_stage: {stage: plan}
      run_once: true
      delegate_to: "{{ _restore_preparation.planner }}"
      register: _restore_plan

    - name: Put the backup in place, start and verify # noqa: run-once[task]
      slurmwright.hpc.backup_stage: {stage: take, number: "{{ _backup_number }}"}
      run_once: true
      delegate_to: "{{ item.host }}"
      loop: "{{ _restore_plan.tasks }}"
      loop_control: {index_var: _backup_number, label: "{{ item.title }}"}

    - name: Report # noqa: run-once[task]
      slurmwright.hpc.backup_stage: {stage: report}
      run_once: true
