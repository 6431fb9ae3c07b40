---
- name: Offer bindfs, which stands in for NFS with root squashed
  ansible.builtin.import_playbook: ../shared/offer_packages.yml
  vars:
    packages: [bindfs, fuse3]
