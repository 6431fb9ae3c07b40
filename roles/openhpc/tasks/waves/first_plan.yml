---
- name: Plan the way from the running cluster to the declared one # noqa: run-once[task]
  slurm_stage:
    stage: plan
    purpose: "{{ _openhpc_purpose }}"
  run_once: true
  delegate_to: "{{ _openhpc_planner }}"
  register: _openhpc_round
