---
- name: Install the distribution's Slurm
  ansible.builtin.import_tasks: install/apt.yml
  vars:
    _openhpc_wanted: >-
      {{ _openhpc_duties | map('extract', _openhpc_debian_packages) | flatten + _openhpc_site_packages }}
