---
# c2 joins a cluster that is running a job.
platforms:
  - {name: ctl, groups: [control]}
  - {name: c0, groups: [hpc_compute]}
  - {name: c1, groups: [hpc_compute]}
  - {name: c2, groups: [spare]}
ansible:
  playbooks:
    converge: converge.yml
scenario:
  test_sequence: [create, prepare, converge, idempotence, verify, destroy]
