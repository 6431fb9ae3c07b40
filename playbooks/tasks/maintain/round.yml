---
- name: Return the last nodes to service, and wait for the next # noqa: run-once[task]
  slurmwright.hpc.maintain_stage: {stage: next}
  run_once: true
  delegate_to: "{{ _maintain_controller.host }}"
  register: _maintain_round

- name: Stop when no node is to come
  ansible.builtin.meta: end_play
  when: _maintain_round.is_over

- name: Work on the nodes whose turn it is
  ansible.builtin.include_tasks: node.yml
  when: inventory_hostname in _maintain_round.turn
