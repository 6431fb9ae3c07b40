---
# A cluster that an admin built by hand, with a copy of its files on every host, is adopted and then changed.
platforms:
  - {name: ctl, groups: [control]}
  - {name: c0, groups: [hpc_compute]}
  - {name: c1, groups: [hpc_compute]}
  - {name: sub}
scenario:
  test_sequence: [create, verify, destroy]
