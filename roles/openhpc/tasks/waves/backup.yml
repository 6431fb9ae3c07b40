---
- name: Stop slurmdbd
  slurm_service:
    name: slurmdbd
    state: stopped
    conf_path: "{{ openhpc_slurm_conf_path }}"

- name: Stop the database server
  ansible.builtin.systemd:
    name: "{{ openhpc_slurm_accounting_storage_service }}"
    state: stopped
  when: openhpc_slurm_accounting_storage_service | default('', true) != ''

# The site's own shell text, in a login shell so that `module load` works.
# A dump that fails must not pass for the sake of the gzip after it.
# The text goes in on standard input, since it may hold a password.
- name: Run the backup command
  ansible.builtin.command:
    argv: [bash, --login, -c, 'set -o pipefail; eval "$(cat)"']
    stdin: "{{ openhpc_slurm_accounting_storage_backup_cmd }}"
  delegate_to: "{{ openhpc_slurm_accounting_storage_backup_host }}"
  become: "{{ openhpc_slurm_accounting_storage_backup_become | bool }}"
  register: _openhpc_backup
  changed_when: true
  failed_when: false
  ignore_unreachable: true
  no_log: true

- name: Start the database server again
  ansible.builtin.systemd:
    name: "{{ openhpc_slurm_accounting_storage_service }}"
    state: started
  when: openhpc_slurm_accounting_storage_service | default('', true) != ''

- name: Refuse to convert without a backup
  ansible.builtin.fail:
    msg: >-
      The backup command failed on {{ openhpc_slurm_accounting_storage_backup_host }}, so the database was not
      converted and slurmdbd is stopped: {{ _openhpc_backup.stderr | default(_openhpc_backup.msg, true) }}
      (A backup is due since {{ _openhpc_conversion.reason }}.)
  when: _openhpc_backup.rc | default(1) != 0
