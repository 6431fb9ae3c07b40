---
# Runs maintain_tasks on each compute node while it has no job, and returns it to service. See docs/maintaining.md.
- name: Maintain the compute nodes
  hosts: "{{ slurm_hosts | default('all') }}"
  gather_facts: false
  become: true
  strategy: linear
  any_errors_fatal: false
  tasks:
    - name: Read each host
      slurmwright.hpc.maintain_stage: {stage: observe}
      register: _maintain_host

    # A file that Ansible cannot load ends the whole play, which must not happen while nodes are drained.
    - name: Load the site's tasks, and run none
      ansible.builtin.include_tasks:
        file: "{{ _maintain_host.tasks }}"
        apply: {tags: never, when: false}
      when: _maintain_host.tasks != ''

    - name: Find the controller # noqa: run-once[task]
      slurmwright.hpc.maintain_stage: {stage: controller}
      run_once: true
      register: _maintain_controller

    - name: Plan the order # noqa: run-once[task]
      slurmwright.hpc.maintain_stage: {stage: begin}
      run_once: true
      delegate_to: "{{ _maintain_controller.host }}"
      register: _maintain_round

    - name: Take the nodes in turn
      block:
        - name: Begin the rounds
          ansible.builtin.include_tasks: tasks/maintain/rounds.yml
          when: not _maintain_round.is_over
      # A site's task with run_once or any_errors_fatal fails the waiting hosts too, and the next play would not run.
      rescue:
        - name: Give up the rounds
          ansible.builtin.meta: end_host

# A play of its own, which also runs when the last host of the first one is lost.
- name: End the maintenance
  hosts: "{{ slurm_hosts | default('all') }}"
  gather_facts: false
  become: true
  strategy: linear
  tasks:
    - name: Lift the drains that are left, and report # noqa: run-once[task]
      slurmwright.hpc.maintain_stage: {stage: end}
      run_once: true
      delegate_to: "{{ _maintain_controller.host }}"
      register: slurmwright_maintenance
      when: not ansible_check_mode
