---
# From Debian 11 with Slurm 20.11 to Debian 12 with 22.05, by giving every host a new root file system.
platforms:
  - {name: ctl, groups: [control]}
  - {name: c0, groups: [hpc_compute]}
  - {name: c1, groups: [hpc_compute]}
ansible:
  env:
    SLURMWRIGHT_SUITE: bullseye
    SLURMWRIGHT_PACKAGES: lmod netpipe-openmpi libpmix-dev
scenario:
  test_sequence: [create, verify, destroy]
