---
- name: Identify the operating system
  ansible.builtin.import_tasks: install/identify.yml

# Not one include with a templated name: ansible-core 2.14 and 2.16 cannot import further files from such a one.
- name: Install Slurm from the packages of Debian or Ubuntu
  ansible.builtin.include_tasks: install-debian.yml
  when: ansible_facts.os_family == 'Debian'

- name: Install Slurm from the packages of OpenHPC
  ansible.builtin.include_tasks: install-ohpc.yml
  when: ansible_facts.os_family != 'Debian'
