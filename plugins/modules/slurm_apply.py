"""Written by scripts/write-plugins, for ansible-doc. The module itself is native."""

DOCUMENTATION = r"""
module: slurm_apply
short_description: Carry out one host's part of a plan, for the role openhpc
description:
- The role calls this once for each host in each wave. It is not meant for playbooks, and its options
  may change between releases.
options:
  wave:
    description: The wave.
    type: str
    required: true
  order:
    description: The host's steps. It reaches no output.
    type: dict
    required: true
  earlier:
    description: What became of earlier waves.
    type: list
    elements: raw
  facts:
    description: The controller's running configuration.
    type: dict
  note:
    description: What the host noted when it was observed.
    type: dict
  waited:
    description: Seconds that a drain has taken so far.
    type: int
notes:
- Supports check mode and diff mode. Does not support async.
author: The Slurmwright maintainers
"""

EXAMPLES = r"""
- name: Use the role, which plans and then calls this module
  ansible.builtin.import_role:
    name: slurmwright.hpc.openhpc
"""

RETURN = r"""
trouble:
  description: Whether any host failed.
  type: bool
  returned: in the verify wave
diagnosis:
  description: Each failure, with its summary, cause, evidence, remedy and hosts.
  type: list
  returned: failure
report:
  description: The same, as the lines that a person reads.
  type: list
  returned: failure
log:
  description: What the module did, which the host's journal has too.
  type: list
  returned: at -vvv
"""
