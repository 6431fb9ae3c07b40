---
# Saves a record of the cluster, for the playbook verify to compare with. See docs/verifying.md.
- name: Record the cluster
  hosts: "{{ slurm_hosts | default('all') }}"
  gather_facts: false
  become: true
  strategy: linear
  vars:
    _verify_controller: "{{ openhpc_slurm_control_host | default(groups.control | first) }}"
  tasks:
    - name: Ask the controller and accounting # noqa: run-once[task]
      slurmwright.hpc.survey_stage: {purpose: snapshot, stage: cluster}
      run_once: true
      delegate_to: "{{ _verify_controller }}"

    - name: Read each host
      slurmwright.hpc.survey_stage: {purpose: snapshot, stage: host}

    - name: Save the record # noqa: run-once[task]
      slurmwright.hpc.survey_stage: {purpose: snapshot, stage: report}
      run_once: true
      delegate_to: "{{ _verify_controller }}"
