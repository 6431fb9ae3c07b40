---
# A cluster built from the modules alone, without the role.
platforms:
  - {name: ctl, groups: [control]}
  - {name: c0, groups: [hpc_compute]}
ansible:
  playbooks:
    converge: converge.yml
