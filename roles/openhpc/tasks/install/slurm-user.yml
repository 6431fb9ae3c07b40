---
# Slurm's daemons reject each other's messages unless user slurm has one uid on every host.
- name: Look up user slurm on the controller
  ansible.builtin.command: id --user slurm
  delegate_to: "{{ openhpc_slurm_control_host if openhpc_slurm_control_host in groups.all else inventory_hostname }}"
  run_once: true # noqa: run-once[task]
  register: _openhpc_controller_uid
  check_mode: false
  changed_when: false
  failed_when: false
  # An image is built without a controller.
  ignore_unreachable: true
  ignore_errors: true

- name: Look up user slurm on this host
  ansible.builtin.command: id --user slurm
  register: _openhpc_own_uid
  check_mode: false
  changed_when: false
  failed_when: false

- name: Give user slurm the cluster's uid
  vars:
    _openhpc_cluster_uid: "{{ _openhpc_controller_uid.stdout | default(openhpc_slurm_uid, true) }}"
  block:
    - name: Refuse a user slurm whose uid differs from the controller's
      ansible.builtin.fail:
        msg: >-
          User slurm has uid {{ _openhpc_own_uid.stdout }} here and {{ _openhpc_cluster_uid }} on
          {{ openhpc_slurm_control_host }}. Slurm needs one uid on every host: change it here, with the files it owns.
      when:
        - _openhpc_own_uid.rc == 0 and _openhpc_controller_uid.rc | default(1) == 0
        - _openhpc_own_uid.stdout != _openhpc_controller_uid.stdout

    - name: Add user slurm
      ansible.builtin.user:
        name: slurm
        uid: "{{ _openhpc_cluster_uid }}"
        comment: SLURM resource manager
        home: /etc/slurm
        create_home: false
        shell: /sbin/nologin
        system: true
      when: _openhpc_own_uid.rc != 0
