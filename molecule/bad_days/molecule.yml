---
# Faults of the hosts themselves. Each must end in bounded time, with its cause, no half-written file and no lost job.
platforms:
  - {name: ctl, groups: [control]}
  - {name: c0, groups: [hpc_compute]}
  - {name: c1, groups: [hpc_compute]}
scenario:
  test_sequence: [create, prepare, converge, verify, destroy]
