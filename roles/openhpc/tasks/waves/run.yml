---
- name: Observe each host
  slurm_stage:
    stage: observe
    purpose: "{{ _openhpc_purpose }}"

- name: Plan
  ansible.builtin.import_tasks: first_plan.yml

# As round.yml, but with go_on.yml as the loop's last file, which spares each host a task.
- name: Carry the plan out # noqa: run-once[task]
  ansible.builtin.include_tasks: "waves/{{ _openhpc_planned.kind }}.yml"
  loop: "{{ _openhpc_round.get('waves', []) + _openhpc_go_on if _openhpc_round.get('waves') != [] else [] }}"
  run_once: "{{ _openhpc_round.get('waves') == [] }}"
  loop_control:
    loop_var: _openhpc_planned
    label: "{{ _openhpc_planned.name }}"
  vars:
    _openhpc_wave: "{{ _openhpc_planned }}"
    _openhpc_go_on: [{kind: go_on, name: next}]

- name: Sum up # noqa: run-once[task]
  slurm_stage:
    stage: close
  run_once: true
