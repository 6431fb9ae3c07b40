---
- name: Deploy a cluster with accounting, and the example of docs/accounts.md
  hosts: control
  gather_facts: false
  vars_files: [vars/example.yml]
  vars:
    openhpc_enable: {control: true, batch: true, database: true, runtime: true}
    openhpc_slurm_accounting_storage_type: accounting_storage/slurmdbd
    openhpc_slurmdbd_mysql_host: localhost
    openhpc_slurmdbd_mysql_password: correct-horse-battery
  tasks:
    - name: Start MariaDB
      ansible.builtin.systemd: {name: mariadb, state: started}

    - name: Create an empty database
      ansible.builtin.command:
        cmd: mariadb
        stdin: |
          CREATE DATABASE slurm_acct_db;
          GRANT ALL ON *.* TO slurm@localhost IDENTIFIED BY '{{ openhpc_slurmdbd_mysql_password }}';
        creates: /var/lib/mysql/slurm_acct_db

    - name: Deploy
      ansible.builtin.import_role:
        name: openhpc
        tasks_from: runtime.yml
      vars:
        openhpc_config:
          ProctrackType: proctrack/linuxproc
          TaskPlugin: task/none
          JobAcctGatherType: jobacct_gather/linux
          FirstJobId: 730001
          AccountingStorageEnforce: [associations, limits, qos]
