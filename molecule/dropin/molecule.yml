---
# What users of stackhpc.openhpc rely on, on nodes whose names no hostlist range can join.
platforms:
  - {name: ctl, groups: [control]}
  - {name: compute-a, groups: [hpc_compute]}
  - {name: compute10, groups: [hpc_compute]}
ansible:
  playbooks:
    converge: converge.yml
scenario:
  test_sequence: [create, side_effect, converge, idempotence, verify, destroy]
