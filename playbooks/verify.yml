---
# Checks that the cluster works, and compares it with the record of the playbook snapshot. See docs/verifying.md.
- name: Verify the cluster
  hosts: "{{ slurm_hosts | default('all') }}"
  gather_facts: false
  become: true
  strategy: linear
  vars:
    _verify_controller: "{{ openhpc_slurm_control_host | default(groups.control | first) }}"
  tasks:
    - name: Run jobs, and ask the controller and accounting # noqa: run-once[task]
      slurmwright.hpc.survey_stage: {purpose: verify, stage: cluster}
      run_once: true
      delegate_to: "{{ _verify_controller }}"
      register: _verify_cluster

    - name: Check each host
      slurmwright.hpc.survey_stage: {purpose: verify, stage: host}

    - name: Probe the URLs # noqa: run-once[task] ignore-errors
      slurmwright.hpc.survey_stage: {purpose: verify, stage: url, index: "{{ _verify_index }}"}
      loop: "{{ _verify_cluster.urls }}"
      loop_control:
        index_var: _verify_index
      run_once: true
      delegate_to: "{{ verify_urls_from | default(_verify_controller) }}"
      become: false
      check_mode: false
      timeout: "{{ _verify_cluster.url_deadline }}"
      ignore_errors: true # a probe that is ended by the timeout is a row of the table

    - name: Report # noqa: run-once[task]
      slurmwright.hpc.survey_stage: {purpose: verify, stage: report}
      run_once: true
      delegate_to: "{{ _verify_controller }}"
      register: slurmwright_verification
