---
# Changes that break daemons, and plays that race.
platforms:
  - {name: ctl, groups: [control]}
  - {name: c0, groups: [hpc_compute]}
  - {name: c1, groups: [hpc_compute]}
