---
- name: "{{ _openhpc_wave.title }}"
  slurm_stage:
    stage: apply
    wave: "{{ _openhpc_wave.name }}"
    backup: >-
      {{ {'ran': true,
          'status': _openhpc_backup.rc | default(1),
          'said': _openhpc_backup.stderr | default(_openhpc_backup.msg | default(''), true),
          'host': openhpc_slurm_accounting_storage_backup_host}
         if _openhpc_paused.backs_up | default(false) else {} }}
