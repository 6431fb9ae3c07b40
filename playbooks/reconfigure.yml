---
# Makes a change live through the controller alone. No other host is contacted.
- name: Find the controller
  hosts: all
  gather_facts: false
  tasks:
    - name: Take it from openhpc_slurm_control_host, or else from the group control # noqa: run-once[task]
      ansible.builtin.add_host:
        name: "{{ openhpc_slurm_control_host | default(groups.control | first) }}"
        groups: slurmwright_controller
      run_once: true
      changed_when: false

- name: Reconfigure the cluster
  hosts: slurmwright_controller
  gather_facts: false
  become: true
  tasks:
    - name: Converge to the cluster that the inventory declares
      ansible.builtin.include_role:
        name: slurmwright.hpc.openhpc
        tasks_from: runtime.yml
      when: openhpc_cluster_name is defined

    - name: Make the files on disk live, where it declares none
      slurmwright.hpc.slurm_service:
        name: slurmctld
        state: reloaded
        conf_path: "{{ openhpc_slurm_conf_path | default(omit) }}"
      when: openhpc_cluster_name is not defined
