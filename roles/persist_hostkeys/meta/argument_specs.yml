---
argument_specs:
  main:
    short_description: Keep SSH host keys across a reimage
    description:
      - Restores each host's keys from a store, and stores those that are not there yet. It needs root, and no facts.
      - sshd presents the stored keys when the role ends. A damaged store changes nothing.
    options:
      persist_hostkeys_state_server:
        type: str
        description: >-
          The host that has the store. It need not be in the play. Defaults to the first host of the group C(control),
          or without that group to each host itself.
      persist_hostkeys_state_dir:
        type: str
        description: >-
          The store, a folder that outlives a reimage. Defaults to C(hostkeys) in the state server's
          C(appliances_state_dir), and is required without that.
      persist_hostkeys_shared:
        type: bool
        default: false
        description: Give these hosts one identity. With an empty store it is that of the first of them.
      persist_hostkeys_ssh_dir:
        type: str
        default: /etc/ssh
        description: Where sshd's keys are.
