---
- name: Deploy the defaults on a machine with cgroup v2
  hosts: vm1
  gather_facts: false
  pre_tasks:
    - name: Wait for the machine to boot
      ansible.builtin.wait_for_connection:
        connect_timeout: 30
        sleep: 5
        timeout: 900
  roles:
    - openhpc

- name: Check that a job is confined, and that a rerun is a non-event
  hosts: vm1
  gather_facts: false
  vars:
    list_invocations: systemctl show --property=InvocationID munge slurmctld slurmd
  tasks:
    - name: Ask the controller for its configuration
      ansible.builtin.command: scontrol show config
      register: running
      changed_when: false

    - name: Check that the cgroup plugins are in use
      ansible.builtin.assert:
        that: running.stdout is search(item)
      loop:
        - ProctrackType += proctrack/cgroup
        - TaskPlugin += \S*cgroup
        - JobAcctGatherType += jobacct_gather/cgroup

    # The job asks for both CPUs. Only its cgroup can refuse; a mere affinity mask would give way.
    - name: Run a one-CPU job that tries to use the whole machine
      ansible.builtin.command:
        argv:
          - srun
          - --immediate=120
          - --cpus-per-task=1
          - --mem=100
          - python3
          - -c
          - import os; os.sched_setaffinity(0, range(2)); print(len(os.sched_getaffinity(0)), os.cpu_count())
      register: job
      changed_when: false

    - name: Check that it got one CPU of the two
      ansible.builtin.assert:
        that: job.stdout == '1 2'

    - name: Note when each daemon started
      ansible.builtin.command: "{{ list_invocations }}"
      register: before
      changed_when: false

    - name: Run the role again
      ansible.builtin.import_role:
        name: openhpc

    - name: Check that no daemon was restarted
      ansible.builtin.command: "{{ list_invocations }}"
      register: after
      changed_when: false
      failed_when: after.stdout != before.stdout
