---
- name: Offer Debian's packages
  ansible.builtin.import_playbook: ../shared/offer_packages.yml

- name: Supply a site's own Slurm
  hosts: all
  gather_facts: false
  tasks:
    # Debian's programs stand in for a build from source. They look for plugins at a path fixed when they were built.
    - name: Unpack the programs and libraries into /opt/slurm
      ansible.builtin.shell: |
        set -e
        for package in /srv/shared/debs/slurm*.deb; do
          dpkg-deb --extract "$package" /opt/unpacked
        done
        mkdir /opt/slurm
        mv /opt/unpacked/usr/bin /opt/unpacked/usr/sbin /opt/slurm/
        libraries=$(cd /opt/unpacked && echo usr/lib/*-linux-gnu)
        mv "/opt/unpacked/$libraries" /opt/slurm/lib
        ln -s /opt/slurm/lib/slurm-wlm "/$libraries/"
        for program in $(find /opt/slurm -type f -name "*-wlm"); do mv "$program" "${program%-wlm}"; done
        ln -s /opt/slurm/sbin/slurmstepd /usr/sbin/
      changed_when: true

    - name: Create user slurm on the controller beforehand, as a site may
      ansible.builtin.user:
        name: slurm
        uid: 451
        create_home: false
      when: inventory_hostname == 'ctl'
