---
- name: Back up the database
  ansible.builtin.import_tasks: waves/upgrade.yml

- name: Let slurmdbd convert it
  slurm_service:
    name: slurmdbd
    state: started
    conf_path: "{{ openhpc_slurm_conf_path }}"
    bin_dir: "{{ openhpc_bin_dir }}"
    conversion_timeout: "{{ openhpc_slurm_accounting_storage_backup_timeout }}"
  when: _openhpc_conversion.due | default(false)
