---
# The examples of docs/site.md, one after the other on one cluster. cloud0 ends up as a login node.
platforms:
  - {name: ctl, groups: [control]}
  - {name: c0, groups: [hpc_compute]}
  - {name: ctl2}
  - {name: cloud0}
scenario:
  test_sequence: [create, prepare, verify, destroy]
