---
# From hosts with no Slurm, munge or package lists to a cluster, with Debian's packages.
platforms:
  - {name: ctl, groups: [control]}
  - {name: c0, groups: [hpc_compute]}
ansible:
  playbooks:
    create: ../shared/create_without_slurm.yml
    prepare: ../shared/offer_packages.yml
scenario:
  test_sequence: [create, prepare, side_effect, converge, idempotence, verify, destroy]
