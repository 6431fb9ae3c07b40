---
# With no waves left, one host skips this for all: Ansible forks a worker even to skip a task.
# The conditions use no filter, which would make each worker load all of them.
- name: Go on until a decision names no more waves # noqa: run-once[task]
  ansible.builtin.include_tasks: waves/round.yml
  when: _openhpc_round.get('waves') != []
  run_once: "{{ _openhpc_round.get('waves') == [] }}"
