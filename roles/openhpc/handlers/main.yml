---
# The role never notifies these: its plan orders its own restarts. They are for users' tasks, and run in this order.
# ansible-core 2.14 repeats a run_once handler at later flushes. So a request sets a flag, which the result overwrites.
- name: Restart slurmdbd service
  ansible.builtin.set_fact:
    _openhpc_slurmdbd_restart: wanted
  changed_when: true
  notify: Restart slurmdbd once
  listen: [Issue slurmdbd restart command, Check slurmdbd actually restarted]

- name: Restart slurmdbd once # noqa: run-once[task]
  slurm_service:
    <<: &restart
      state: restarted
      conf_path: "{{ openhpc_slurm_conf_path }}"
      bin_dir: "{{ openhpc_bin_dir }}"
      timeout: "{{ openhpc_start_timeout }}"
    name: slurmdbd
  run_once: true
  delegate_to: "{{ openhpc_slurmdbd_host }}"
  register: _openhpc_slurmdbd_restart
  when:
    - _openhpc_slurmdbd_restart == 'wanted'
    - openhpc_slurm_service_started | bool
    - openhpc_slurmdbd_host in ansible_play_hosts
    - >-
      'slurmdbd' in openhpc_slurm_accounting_storage_type | default('')
      or 'slurmdbd' in openhpc_config | string or 'database' in _openhpc_duties

- name: Restart slurmctld service
  ansible.builtin.set_fact:
    _openhpc_slurmctld_restart: wanted
  changed_when: true
  notify: Restart slurmctld once
  listen: [Issue slurmctld restart command, Check slurmctld actually restarted]

- name: Restart slurmctld once # noqa: run-once[task]
  slurm_service:
    <<: *restart
    name: slurmctld
  run_once: true
  delegate_to: "{{ openhpc_slurm_control_host }}"
  register: _openhpc_slurmctld_restart
  when:
    - _openhpc_slurmctld_restart == 'wanted'
    - openhpc_slurm_service_started | bool
    - openhpc_slurm_control_host in ansible_play_hosts

- name: Restart slurmd service
  slurm_service:
    <<: *restart
    name: slurmd
  when:
    - openhpc_slurm_service_started | bool
    - "'batch' in _openhpc_duties"

- name: Reload facts
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", local]
    filter: ansible_local
