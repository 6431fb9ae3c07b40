---
# A Slurm under /opt that no package manager knows of: it comes with no user, unit, folder or environment file.
platforms:
  - {name: ctl, groups: [control]}
  - {name: c0, groups: [hpc_compute]}
ansible:
  playbooks:
    create: ../shared/create_without_slurm.yml
    converge: converge.yml
scenario:
  test_sequence: [create, prepare, converge, idempotence, verify, destroy]
