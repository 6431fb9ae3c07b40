---
# The playbook maintain under running jobs. The tests make the controller a third node.
platforms:
  - {name: ctl, groups: [control]}
  - {name: c0, groups: [hpc_compute]}
  - {name: c1, groups: [hpc_compute]}
scenario:
  test_sequence: [create, converge, verify, destroy]
