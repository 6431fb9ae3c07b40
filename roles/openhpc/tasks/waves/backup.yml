---
- name: "{{ _openhpc_wave.title }}"
  slurm_stage:
    stage: apply
    wave: "{{ _openhpc_wave.name }}"
  register: _openhpc_paused

# Included, so that the backup's variables are evaluated only where one is due.
- name: Run the site's backup
  ansible.builtin.include_tasks: waves/backup_command.yml
  when: _openhpc_paused.backs_up | default(false)
