---
- name: Observe each host
  slurm_stage:
    stage: observe

- name: Plan and converge
  ansible.builtin.import_tasks: waves/plan.yml

- name: Run the restarts that other tasks asked for
  ansible.builtin.meta: flush_handlers
