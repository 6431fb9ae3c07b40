---
- name: Verify the cluster # noqa: run-once[task]
  slurm_stage:
    stage: verify
  run_once: true
  delegate_to: "{{ _openhpc_wave.host }}"
  register: _openhpc_verified

- name: Recover from a failure
  ansible.builtin.include_tasks: waves/recover.yml
  when: _openhpc_verified.trouble
