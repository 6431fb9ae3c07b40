---
- name: Verify
  ansible.builtin.import_playbook: pytest.yml
  vars:
    step: verify
    files: --ignore=test_blank_hosts.py
