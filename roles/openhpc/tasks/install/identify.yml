---
- name: Gather the facts that choose packages
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", distribution, pkg_mgr]
  when: ansible_facts.os_family is undefined or ansible_facts.pkg_mgr is undefined
