---
- name: "{{ _openhpc_wave.title }}"
  slurm_stage:
    stage: observe_again
    wave: "{{ _openhpc_wave.name }}"
    purpose: "{{ _openhpc_purpose }}"
