---
# Changes that would lose jobs: refused, drained for, forced, and made on an idle cluster.
platforms:
  - {name: ctl, groups: [control]}
  - {name: c0, groups: [hpc_compute]}
  - {name: c1, groups: [hpc_compute]}
scenario:
  test_sequence: [create, prepare, converge, verify, destroy]
