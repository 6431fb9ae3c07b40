---
persist_hostkeys_state_server: "{{ groups['control'][0] | default(inventory_hostname) }}"
persist_hostkeys_state_dir: "{{ _persist_hostkeys_volume ~ '/hostkeys' if _persist_hostkeys_volume else '' }}"
persist_hostkeys_shared: false
persist_hostkeys_ssh_dir: /etc/ssh
