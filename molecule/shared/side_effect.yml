---
- name: Test what needs hosts that have not been deployed yet
  ansible.builtin.import_playbook: pytest.yml
  vars:
    step: side_effect
    files: test_blank_hosts.py
