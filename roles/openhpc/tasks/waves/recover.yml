---
- name: Take the nodes back to the previous configuration
  slurm_stage:
    stage: undo

- name: Confirm the rollback # noqa: run-once[task]
  slurm_stage:
    stage: confirm
  run_once: true
  delegate_to: "{{ _openhpc_wave.host }}"

- name: Fail the hosts that are not as declared
  slurm_stage:
    stage: report
