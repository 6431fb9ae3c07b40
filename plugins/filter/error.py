"""Filter that lets a template refuse its input."""

from __future__ import annotations

from collections.abc import Callable

from ansible.errors import AnsibleFilterError

DOCUMENTATION = """
name: error
short_description: Fail with a message unless a condition holds
description:
  - Fails the template on a false value, and writes nothing for a true one.
positional: message
options:
  _input:
    description: The condition.
    type: raw
    required: true
  message:
    description: What to report when the condition is false.
    type: str
    required: true
"""

EXAMPLES = """
check: "{{ groups['hpc_compute'] | slurmwright.hpc.error('Group hpc_compute is empty') }}"
"""

RETURN = """
_value:
  description: Null.
  type: raw
"""


def error(condition: object, message: str) -> None:
    if not condition:
        raise AnsibleFilterError(message)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"error": error}
