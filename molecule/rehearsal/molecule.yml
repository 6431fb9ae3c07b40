---
# What the rehearsal finds, what it cannot reach, and what the guard finds without it.
platforms:
  - {name: ctl, groups: [control]}
  - {name: c0, groups: [hpc_compute]}
  - {name: c1, groups: [hpc_compute]}
scenario:
  test_sequence: [create, converge, verify, destroy]
