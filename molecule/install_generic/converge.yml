---
- name: Deploy a site-built Slurm
  hosts: all
  gather_facts: false
  vars:
    openhpc_sbin_dir: /opt/slurm/sbin
    openhpc_bin_dir: /opt/slurm/bin
    openhpc_lib_dir: /opt/slurm/lib/slurm-wlm
    openhpc_generic_packages: [munge, mariadb-connector-c, hwloc-libs, libnuma1]
  tasks:
    - name: Prepare the hosts
      ansible.builtin.import_role:
        name: openhpc
        tasks_from: install-generic.yml

    - name: Configure and start
      ansible.builtin.import_role:
        name: openhpc
        tasks_from: runtime.yml
