---
- name: Plan the way from the running cluster to the declared one # noqa: run-once[task]
  slurm_stage:
    stage: plan
  run_once: true
  delegate_to: "{{ openhpc_slurm_control_host }}"
  register: _openhpc_plan

# A caller's `when` that is false on the first host skips the plan for every host. The others then come here again.
# The loop uses no filter, which would make each host's worker load all of them.
- name: Run the waves that the plan uses
  ansible.builtin.include_tasks: "waves/{{ _openhpc_wave.kind }}.yml"
  loop: "{{ _openhpc_plan.waves if 'waves' in _openhpc_plan else [{'kind': 'plan', 'name': 'plan'}] }}"
  loop_control:
    loop_var: _openhpc_wave
    label: "{{ _openhpc_wave.name }}"
