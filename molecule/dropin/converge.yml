---
- name: Deploy the cluster as a playbook written for stackhpc.openhpc does
  hosts: all
  become: true
  tasks:
    - name: Include the role
      ansible.builtin.include_role:
        name: openhpc
      vars:
        openhpc_slurm_service_enabled: "True"

    - name: Run the handlers
      ansible.builtin.meta: flush_handlers

    - name: Read the running configuration from the local fact
      ansible.builtin.assert:
        that:
          - ansible_local.slurm.SelectTypeParameters == 'CR_CORE'
          - ansible_local.slurm.KillWait == '30 sec'
          - ansible_local.slurm.PrologFlags is none
          - ansible_local.slurm.TrackWCKey is false
