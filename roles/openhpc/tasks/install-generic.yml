---
# Prepares a host for a Slurm that the site built. The caller supplies the programs, then calls runtime.yml.
- name: Identify the operating system
  ansible.builtin.import_tasks: install/identify.yml

- name: Add the site's repositories
  ansible.builtin.import_tasks: install/repositories.yml
  vars:
    _openhpc_repositories: "{{ openhpc_extra_repos if ansible_facts.os_family == 'RedHat' else [] }}"

- name: Install what Slurm needs, with apt
  ansible.builtin.import_tasks: install/apt.yml
  vars:
    _openhpc_wanted: "{{ openhpc_generic_packages }}"
  when: ansible_facts.os_family == 'Debian'

- name: Install what Slurm needs
  ansible.builtin.package:
    name: "{{ openhpc_generic_packages }}"
    state: present
  when: ansible_facts.os_family != 'Debian'

- name: Create user slurm
  ansible.builtin.import_tasks: install/slurm-user.yml

- name: Write the units of this host's daemons
  ansible.builtin.template:
    src: daemon.service.j2
    dest: /lib/systemd/system/{{ _openhpc_units[item].daemon }}.service
    owner: root
    group: root
    mode: "0644"
  loop: "{{ _openhpc_duties | select('in', _openhpc_units) | list }}"

# Both refreshes run every time: an earlier play may have died after the write, or the libraries have come since.
- name: Have systemd read the units
  ansible.builtin.systemd:
    daemon_reload: true

- name: Add Slurm's libraries to the linker's search path
  ansible.builtin.copy:
    content: "{{ openhpc_lib_dir }}\n"
    dest: /etc/ld.so.conf.d/slurm.conf
    owner: root
    group: root
    mode: "0644"
  register: _openhpc_linker_path

- name: Refresh the linker's cache
  ansible.builtin.command: /sbin/ldconfig
  changed_when: _openhpc_linker_path is changed

- name: Add Slurm's commands to the search path of every login
  ansible.builtin.lineinfile:
    path: /etc/environment
    regexp: ^PATH=
    line: PATH="{{ openhpc_bin_dir }}:/usr/local/bin:/usr/bin:/usr/local/sbin:/usr/sbin"
    create: true
    owner: root
    group: root
    mode: "0644"

- name: Log in again, to get that path
  ansible.builtin.meta: reset_connection
