---
# The role never notifies these: its plan orders its own restarts. They are for users' tasks, and run in this order.
- name: Restart slurmdbd service # noqa: run-once[task]
  slurm_service:
    <<: &restart
      state: restarted
      conf_path: "{{ openhpc_slurm_conf_path }}"
      bin_dir: "{{ openhpc_bin_dir }}"
      timeout: "{{ openhpc_start_timeout }}"
    name: slurmdbd
  run_once: true
  delegate_to: "{{ openhpc_slurmdbd_host }}"
  when:
    - openhpc_slurm_service_started | bool
    - openhpc_slurmdbd_host in ansible_play_hosts
    - >-
      'slurmdbd' in openhpc_slurm_accounting_storage_type | default('')
      or 'slurmdbd' in openhpc_config | string or 'database' in _openhpc_duties
  listen: [Issue slurmdbd restart command, Check slurmdbd actually restarted]

- name: Restart slurmctld service # noqa: run-once[task]
  slurm_service:
    <<: *restart
    name: slurmctld
  run_once: true
  delegate_to: "{{ openhpc_slurm_control_host }}"
  when:
    - openhpc_slurm_service_started | bool
    - openhpc_slurm_control_host in ansible_play_hosts
  listen: [Issue slurmctld restart command, Check slurmctld actually restarted]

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
