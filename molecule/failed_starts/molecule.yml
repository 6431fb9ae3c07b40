---
# One bad first deployment after another; the good one must then work on what they left.
platforms:
  - {name: ctl, groups: [control]}
  - {name: c0, groups: [hpc_compute]}
  - {name: c1, groups: [hpc_compute]}
scenario:
  test_sequence: [create, side_effect, converge, idempotence, verify, destroy]
