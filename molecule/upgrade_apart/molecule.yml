---
# An upgrade in place with slurmdbd on a host of its own, a controller that is a node too, and a login host.
platforms:
  - {name: ctl, groups: [control]}
  - {name: db}
  - {name: c0, groups: [hpc_compute]}
  - {name: login}
scenario:
  test_sequence: [create, verify, destroy]
