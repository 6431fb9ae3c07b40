---
- name: Plan on a backup, since the controller cannot be reached # noqa: run-once[task]
  slurm_stage:
    stage: stand_in
  run_once: true
  delegate_to: "{{ _openhpc_wave.host }}"
  register: _openhpc_stand_in_plan

- name: Run the waves that its plan uses
  ansible.builtin.include_tasks: "waves/{{ _openhpc_next_wave.kind }}.yml"
  loop: "{{ _openhpc_stand_in_plan.waves }}"
  loop_control:
    loop_var: _openhpc_next_wave
    label: "{{ _openhpc_next_wave.name }}"
  vars:
    _openhpc_wave: "{{ _openhpc_next_wave }}"
