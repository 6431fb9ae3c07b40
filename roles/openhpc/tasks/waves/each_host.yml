---
- name: "{{ _openhpc_wave.title }}"
  slurm_stage:
    stage: "{{ _openhpc_wave.name }}"
