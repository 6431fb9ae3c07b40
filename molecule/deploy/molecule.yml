---
# A first deployment, on Debian's layout (c0) and Enterprise Linux's (c1), then everyday changes.
platforms:
  - {name: ctl, groups: [control]}
  - {name: c0, groups: [hpc_compute]}
  - {name: c1, groups: [hpc_compute]}
scenario:
  test_sequence: [create, prepare, side_effect, converge, idempotence, verify, destroy]
