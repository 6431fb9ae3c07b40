---
- name: Deploy the cluster
  hosts: control:hpc_compute
  gather_facts: false
  roles:
    - openhpc
