---
- name: "{{ _openhpc_wave.title }}" # noqa: run-once[task]
  slurm_stage:
    stage: apply
    wave: "{{ _openhpc_wave.name }}"
  run_once: true
  delegate_to: "{{ _openhpc_wave.host }}"
