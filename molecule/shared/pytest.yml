---
# Most checks run a further play and read its output, which is Python's work rather than a task's.
- name: Run the scenario's tests
  hosts: localhost
  gather_facts: false
  vars:
    reports: "{{ lookup('env', 'SLURMWRIGHT_REPORTS') or molecule_ephemeral_directory }}"
  tasks:
    - name: Run pytest
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, pytest, "--junit-xml={{ reports }}/{{ step }}.xml", "{{ files }}"]
        chdir: "{{ molecule_scenario_directory }}"
      environment:
        SLURMWRIGHT_NODES: "{{ groups['hpc_compute'] | join(' ') }}"
      register: tests
      changed_when: false
      failed_when: false

    - name: Show the report
      ansible.builtin.debug:
        msg: "{{ tests.stdout }}{{ tests.stderr }}"

    - name: Require every test to pass
      ansible.builtin.assert:
        that: tests.rc == 0
        quiet: true
