---
# Writes _openhpc_repositories. Of two entries with one name only the later is written, so that a rerun changes nothing.
# The loop is over names and the diff is off because an entry may hold credentials.
- name: Write the repository definitions # noqa: args[module]
  ansible.builtin.yum_repository:
    name: "{{ item }}"
  module_defaults:
    ansible.builtin.yum_repository: "{{ _openhpc_repositories | selectattr('name', 'eq', item) | list | last }}"
  loop: "{{ _openhpc_repositories | map(attribute='name') | unique(case_sensitive=true) | list }}"
  diff: false
