---
# The site's own shell text, in a login shell so that `module load` works.
# A login may set PATH anew, so it gets back the caller's folders, such as that of a virtual environment.
# A dump that fails must not pass for the sake of the gzip after it.
# The text goes in on standard input, since it may hold a password.
- name: Run the backup command
  ansible.builtin.command:
    argv:
      - bash
      - -c
      - exec bash --login -c "$0" bash "$PATH"
      - >-
        IFS=: read -ra folders <<<"$1"; lost=;
        for folder in "${folders[@]}"; do [[ :$PATH: == *":$folder:"* ]] || lost+=$folder:; done;
        PATH=$lost$PATH; unset folders folder lost; shift;
        set -o pipefail; eval "$(cat)"
    stdin: "{{ openhpc_slurm_accounting_storage_backup_cmd }}"
  delegate_to: "{{ openhpc_slurm_accounting_storage_backup_host }}"
  become: "{{ openhpc_slurm_accounting_storage_backup_become | bool }}"
  register: _openhpc_backup
  changed_when: true
  failed_when: false
  ignore_unreachable: true
  no_log: true
