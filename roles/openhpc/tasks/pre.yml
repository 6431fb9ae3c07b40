---
# The role itself needs none of this. It is for callers that read the flag afterwards.
- name: Count a login-only host as a batch host
  ansible.builtin.set_fact:
    openhpc_enable: "{{ openhpc_enable | combine({'batch': true}) }}"
  when: openhpc_login_only_nodes in group_names
