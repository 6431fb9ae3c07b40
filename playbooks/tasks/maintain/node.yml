---
# A host that becomes unreachable leaves the play with no outcome, and the controller counts that as a failure.
- name: Work on the node
  block:
    - name: Gather facts
      ansible.builtin.setup:
      timeout: "{{ _maintain_host.task_timeout }}"
      when: _maintain_host.gather_facts

    - name: Run the site's tasks
      ansible.builtin.include_tasks:
        file: "{{ _maintain_host.tasks }}"
        apply:
          timeout: "{{ _maintain_host.task_timeout }}"

    - name: Run the handlers that they notified
      ansible.builtin.meta: flush_handlers

    - name: Decide on a reboot
      slurmwright.hpc.maintain_stage: {stage: reboot}
      register: _maintain_reboot

    - name: Reboot
      ansible.builtin.reboot:
        reboot_timeout: "{{ _maintain_reboot.timeout }}"
        msg: Slurmwright maintenance
      when: _maintain_reboot.reboot

    - name: Check the node's health
      slurmwright.hpc.maintain_stage: {stage: check}
  rescue:
    - name: Note the failure
      slurmwright.hpc.maintain_stage: {stage: failed}

- name: Leave the later rounds to the other hosts
  ansible.builtin.meta: end_host
