---
# Written by scripts/write-plugins.
requires_ansible: ">=2.14.0"
action_groups:
  slurm:
    - adopt_cluster
    - adopt_host
    - backup_task
    - gpu_info
    - host_keys
    - maintain_cluster
    - maintain_host
    - munge_key
    - restore_task
    - sacct_cluster
    - slurm_accounts
    - slurm_apply
    - slurm_conf
    - slurm_facts
    - slurm_health
    - slurm_info
    - slurm_node
    - slurm_plan
    - slurm_service
    - slurmdbd_conversion
    - survey_cluster
    - survey_host
    - survey_report
