---
# Accounting against MariaDB: turned on under a job, broken in three ways, then moved to a host of its own with JWT.
platforms:
  - {name: ctl, groups: [control]}
  - {name: c0, groups: [hpc_compute]}
  - {name: db}
scenario:
  test_sequence: [create, prepare, converge, verify, destroy]
