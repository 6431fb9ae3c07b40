---
- name: Offer libfaketime, since the hosts share one clock
  ansible.builtin.import_playbook: ../shared/offer_packages.yml
  vars:
    packages: [libfaketime]
