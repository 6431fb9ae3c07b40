---
hpc_compute:
  hosts:
    vm1:
      ansible_host: 127.0.0.1
      ansible_user: root
      ansible_python_interpreter: /usr/bin/python3
      ansible_ssh_common_args: -F none -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=ERROR
      ansible_ssh_timeout: 60
  vars:
    # Only what has no default.
    openhpc_cluster_name: hpc
    openhpc_enable: {control: true, batch: true, runtime: true}
    openhpc_nodegroups:
      - name: compute
