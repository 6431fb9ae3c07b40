---
- name: "{{ _openhpc_wave.title }}" # noqa: run-once[task]
  slurm_stage:
    stage: verify
  run_once: true
  delegate_to: "{{ _openhpc_wave.host }}"
  register: _openhpc_round
