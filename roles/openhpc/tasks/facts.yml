---
- name: Keep the running configuration as ansible_local.slurm
  slurm_facts:
    conf_path: "{{ openhpc_slurm_conf_path }}"
    bin_dir: "{{ openhpc_bin_dir }}"
  when: openhpc_slurm_service_started | bool
  notify: Reload facts
