---
# What backup and restore refuse, what becomes of later jobs, killed runs, and a large database.
platforms:
  - {name: ctl, groups: [control]}
  - {name: c0, groups: [hpc_compute]}
scenario:
  test_sequence: [create, verify, destroy]
