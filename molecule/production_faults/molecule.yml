---
# What the scenario `production` covers, when things go wrong or change under it.
platforms:
  - {name: ctl, groups: [control, hpc_compute]}
  - {name: c0, groups: [hpc_compute]}
ansible:
  env:
    SLURMWRIGHT_PACKAGES: libpam-slurm-adopt libpam-systemd logrotate
scenario:
  test_sequence: [create, verify, destroy]
