---
# What a production cluster adds: pam_slurm_adopt, rotation of logs, and the end of a removed node's slurmd.
platforms:
  - {name: ctl, groups: [control, hpc_compute]}
  - {name: c0, groups: [hpc_compute]}
ansible:
  env:
    SLURMWRIGHT_PACKAGES: libpam-slurm-adopt libpam-systemd logrotate
scenario:
  test_sequence: [create, verify, destroy]
