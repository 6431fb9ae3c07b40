---
- name: Check the variables and the inventory # noqa: run-once[task]
  slurm_stage:
    stage: validate
  run_once: true
