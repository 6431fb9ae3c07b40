---
- name: Lay slurmd out as Enterprise Linux does
  hosts: c1
  gather_facts: false
  tasks:
    - name: Make the unit read /etc/sysconfig/slurmd, and start without a slurm.conf
      ansible.builtin.shell: |
        set -e
        mkdir /etc/sysconfig
        rm -f /etc/default/slurmd
        sed -i -e '/^ConditionPathExists/d' -e '/^EnvironmentFile/d' \
          -e '/^\[Service\]/a EnvironmentFile=-/etc/sysconfig/slurmd' /lib/systemd/system/slurmd.service
        systemctl daemon-reload
      changed_when: true
