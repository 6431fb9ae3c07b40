---
- name: Back up the database before slurmdbd converts it
  when: "'database' in _openhpc_duties and openhpc_slurm_service_started | bool"
  # Without its backup nothing may go on: a conversion cannot be undone.
  any_errors_fatal: true
  block:
    - name: Find out whether slurmdbd will convert the database
      slurmdbd_conversion:
        conf_path: "{{ openhpc_slurm_conf_path }}"
      register: _openhpc_conversion

    - name: Run the site's backup
      ansible.builtin.include_tasks: waves/backup.yml
      when: _openhpc_conversion.due and openhpc_slurm_accounting_storage_backup_cmd | default('', true) | trim != ''
