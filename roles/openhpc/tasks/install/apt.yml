---
# Installs _openhpc_wanted. dpkg answers at once, so a host that has it all needs neither apt nor a mirror.
- name: Ask dpkg what is installed
  ansible.builtin.command:
    argv: [dpkg-query, --show, '--showformat=${db:Status-Status} ${Package}, ${Provides}\n']
  register: _openhpc_dpkg_query
  check_mode: false
  changed_when: false

- name: Install the missing packages, starting and restarting nothing
  ansible.builtin.apt:
    name: "{{ _openhpc_missing }}"
    state: present
    update_cache: true
    fail_on_autoremove: true
    # The packages would start their daemons before there is a configuration.
    policy_rc_d: 101
  environment:
    NEEDRESTART_SUSPEND: "1"
  when: _openhpc_missing | length > 0
  vars:
    _openhpc_installed: >-
      {{ _openhpc_dpkg_query.stdout_lines | select('match', 'installed ') | join(' ') | regex_findall('[^\s,()]+') }}
    # MySQL's client and MariaDB's displace each other, and either will do.
    _openhpc_satisfied: >-
      {{ _openhpc_installed | list
         + (['default-mysql-client'] if 'virtual-mysql-client' in _openhpc_installed else []) }}
    _openhpc_missing: >-
      {{ (_openhpc_wanted | reject('in', _openhpc_debian_names) | list
          + _openhpc_wanted | select('in', _openhpc_debian_names) | map('extract', _openhpc_debian_names) | flatten)
         | difference(_openhpc_satisfied) | sort }}
