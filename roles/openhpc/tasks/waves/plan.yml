---
- name: "{{ _openhpc_wave.title }}" # noqa: run-once[task]
  slurm_stage:
    stage: plan_again
  run_once: true
  delegate_to: "{{ _openhpc_wave.host }}"
  register: _openhpc_round
