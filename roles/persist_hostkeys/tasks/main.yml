---
- name: Read each host's keys
  host_keys_step:
    step: read
    server: "{{ persist_hostkeys_state_server }}"
    options: "{{ _persist_hostkeys_options }}"

- name: Fetch the stored keys, and store those that are new
  host_keys_step:
    step: store
    options: "{{ _persist_hostkeys_options }}"
  delegate_to: "{{ persist_hostkeys_state_server }}"
  # By default, sshd turns away more than ten sessions or logins at once.
  throttle: 8

- name: Make sshd present the stored keys
  host_keys_step:
    step: restore
    options: "{{ _persist_hostkeys_options }}"
