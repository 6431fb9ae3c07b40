---
- name: Fail the hosts that are not as declared
  slurm_stage:
    stage: report
  register: _openhpc_round
