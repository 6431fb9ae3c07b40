---
# The playbooks snapshot and verify: a healthy cluster passes, and each check fails on one that is broken on purpose.
platforms:
  - {name: ctl, groups: [control, hpc_compute]}
  - {name: c0, groups: [hpc_compute]}
ansible:
  env:
    SLURMWRIGHT_PACKAGES: lmod netpipe-openmpi libpmix-dev
scenario:
  test_sequence: [create, verify, destroy]
