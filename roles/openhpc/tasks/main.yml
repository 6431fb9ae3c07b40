---
- name: Validate, install and configure
  when: openhpc_enable.runtime | default(false, true) | bool
  block:
    # Included, so that a first host without the flag does not skip the check for everyone.
    - name: Check the variables
      ansible.builtin.include_tasks:
        file: validate.yml
        apply:
          tags: install
      tags: install

    - name: Install the packages
      ansible.builtin.import_tasks: install-packages.yml
      tags: install

    - name: Configure and start the cluster
      ansible.builtin.import_tasks: runtime.yml
      tags: configure
