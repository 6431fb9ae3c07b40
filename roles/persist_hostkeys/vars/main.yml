---
_persist_hostkeys_options:
  state_dir: "{{ persist_hostkeys_state_dir }}"
  shared: "{{ persist_hostkeys_shared }}"
  ssh_dir: "{{ persist_hostkeys_ssh_dir }}"
  old_state_dir: "{{ appliances_state_dir ~ '/hostkeys' if appliances_state_dir | default('', true) else '' }}"
_persist_hostkeys_volume: >-
  {{ hostvars[persist_hostkeys_state_server]['appliances_state_dir'] | default(appliances_state_dir) | default('') }}
