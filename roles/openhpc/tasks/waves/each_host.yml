---
- name: "{{ _openhpc_wave.title }}"
  slurm_stage:
    stage: apply
    wave: "{{ _openhpc_wave.name }}"
