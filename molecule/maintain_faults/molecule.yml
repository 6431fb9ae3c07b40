---
# The playbook maintain with reboots, lost hosts, killed plays, other plays and a full queue.
platforms:
  - {name: ctl, groups: [control]}
  - {name: c0, groups: [hpc_compute]}
  - {name: c1, groups: [hpc_compute]}
scenario:
  test_sequence: [create, converge, verify, destroy]
