---
# A cluster with accounting and jobs is backed up, loses its controller, and is restored.
platforms:
  - {name: ctl, groups: [control]}
  - {name: c0, groups: [hpc_compute]}
scenario:
  test_sequence: [create, verify, destroy]
