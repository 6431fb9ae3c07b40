---
# The condition uses no filter, which would make each host's worker load all of them.
- name: Go on until a decision names no more waves
  ansible.builtin.include_tasks: waves/round.yml
  when: "'waves' not in _openhpc_round or _openhpc_round.waves != []"
