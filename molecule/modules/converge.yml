---
- name: Build a cluster from the modules alone
  hosts: control:hpc_compute
  gather_facts: false
  tasks:
    - name: Install the munge key
      munge_key:
        key_b64: "{{ 'a key for tests, long enough for munge to take it' | b64encode }}"

    - name: Run munge
      slurm_service: {name: munge, state: started, enabled: true}

    - name: Read the hardware
      slurm_info:
      register: slurm

    - name: Render the configuration
      slurm_conf:
        dest: /etc/slurm/slurm.conf
        cluster_name: hpc
        control_host: ctl
        groups: {hpc_compute: [c0]}
        nodegroups: [{name: compute}]
        hardware: {c0: "{{ hostvars.c0.slurm.hardware }}"}
        config: "{{ openhpc_config | combine({'StateSaveLocation': '/var/lib/slurm/slurmctld'}) }}"
        cgroup_config: "{{ openhpc_cgroup_config }}"

    - name: Run slurmctld
      slurm_service: {name: slurmctld, state: started, enabled: true}
      when: "'control' in group_names"

    - name: Run slurmd
      slurm_service: {name: slurmd, state: started, enabled: true}
      when: "'control' not in group_names"

    - name: Insist on a healthy cluster
      slurm_health:
      when: "'control' in group_names"
