---
- name: Offer the packages that the image lacks
  ansible.builtin.import_playbook: ../shared/offer_packages.yml
  vars:
    packages: [slurm-wlm-jwt-plugin, slurmrestd]
