---
# QOS, accounts and users on a real slurmdbd, with the controller and one node on the same host.
platforms:
  - {name: ctl, groups: [control, hpc_compute]}
ansible:
  playbooks:
    converge: converge.yml
scenario:
  test_sequence: [create, converge, verify, destroy]
