---
# Backup and restore with the database and a backup controller on another host, and a connection user who is not root.
platforms:
  - {name: ctl, groups: [control]}
  - {name: c0, groups: [hpc_compute]}
scenario:
  test_sequence: [create, verify, destroy]
