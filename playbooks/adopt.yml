---
# Reads a running cluster, and writes the inventory that describes it to adopt_dest. See docs/adopting.md.
- name: Adopt the cluster
  hosts: "{{ slurm_hosts | default('all') }}"
  gather_facts: false
  become: true
  strategy: linear
  tasks:
    - name: Check the folder for the inventory # noqa: run-once[task]
      slurmwright.hpc.adopt_stage: {stage: check}
      run_once: true

    - name: Read each host
      slurmwright.hpc.adopt_stage: {stage: host}

    - name: Find the controller # noqa: run-once[task]
      slurmwright.hpc.adopt_stage: {stage: controller}
      run_once: true
      register: _adopt_controller

    - name: Read the cluster, and write its inventory # noqa: run-once[task]
      slurmwright.hpc.adopt_stage: {stage: cluster}
      run_once: true
      delegate_to: "{{ _adopt_controller.host }}"
      register: slurmwright_adoption
