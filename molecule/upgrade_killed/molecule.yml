---
# The upgrade of the scenario upgrade, with the play killed at each stage.
platforms:
  - {name: ctl, groups: [control]}
  - {name: ctl2}
  - {name: c0, groups: [hpc_compute]}
scenario:
  test_sequence: [create, verify, destroy]
