---
# The role persist_hostkeys, judged by a real ssh client. ctl is the state server, and is in no play.
platforms:
  - {name: ctl, groups: [control]}
  - {name: c0, groups: [hpc_compute]}
  - {name: c1, groups: [hpc_compute]}
scenario:
  test_sequence: [create, verify, destroy]
