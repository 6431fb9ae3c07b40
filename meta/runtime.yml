---
requires_ansible: ">=2.14.0"
action_groups:
  slurm:
    - munge_key
    - slurm_conf
    - slurm_health
    - slurm_info
    - slurm_node
    - slurm_plan
    - slurm_service
