---
# An upgrade in place with slurmdbd on a host of its own, and a controller that is a node too. Each stage fails once.
platforms:
  - {name: ctl, groups: [control]}
  - {name: db}
  - {name: c0, groups: [hpc_compute]}
scenario:
  test_sequence: [create, verify, destroy]
