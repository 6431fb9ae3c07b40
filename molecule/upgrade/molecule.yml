---
# An upgrade in place between two real releases, with slurmdbd on the primary controller, and a backup controller.
platforms:
  - {name: ctl, groups: [control]}
  - {name: ctl2}
  - {name: c0, groups: [hpc_compute]}
scenario:
  test_sequence: [create, verify, destroy]
