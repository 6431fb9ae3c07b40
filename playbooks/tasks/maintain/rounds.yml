---
# Ansible has no loop without an end, and includes can nest only so deep. So each level doubles the rounds.
- name: Run the next rounds
  ansible.builtin.include_tasks: round.yml
  loop: "{{ _maintain_round.ahead }}"
  loop_control:
    loop_var: _maintain_round_number

- name: Go on
  ansible.builtin.include_tasks: rounds.yml
