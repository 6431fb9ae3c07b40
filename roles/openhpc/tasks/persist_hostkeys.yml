---
# An install as a classic role has only this role's name, so this is its way to the other.
- name: Keep the SSH host keys # noqa: role-name[path]
  ansible.builtin.include_role:
    name: >-
      {{ 'slurmwright.hpc.persist_hostkeys' if ansible_collection_name | default('', true)
         else (role_path ~ '/tasks') | realpath | dirname | dirname ~ '/persist_hostkeys' }}
