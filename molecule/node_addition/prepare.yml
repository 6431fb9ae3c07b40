---
- name: Deploy the cluster without its new node
  ansible.builtin.import_playbook: ../shared/converge.yml

- name: Put work on it
  hosts: control
  gather_facts: false
  tasks:
    - name: Submit a job
      ansible.builtin.command: sbatch --job-name=survivor --nodelist=c0 --output=/srv/shared/job.out --wrap='sleep 3600'
      changed_when: true

    - name: Wait until it runs
      ansible.builtin.wait_for:
        path: /srv/shared/job.out
        timeout: 60
