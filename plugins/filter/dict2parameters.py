"""Filter that writes a map as the parameters of a node or partition line."""

from __future__ import annotations

from collections.abc import Callable, Mapping

DOCUMENTATION = """
name: dict2parameters
short_description: Write a map as space-separated Slurm parameters
description:
  - Writes C(key=value) for each entry, in order and unquoted. The items of a list are joined by commas.
options:
  _input:
    description: Parameters by name.
    type: dict
    required: true
"""

EXAMPLES = """
# Weight=2 AllowAccounts=physics,biology
line: "{{ {'Weight': 2, 'AllowAccounts': ['physics', 'biology']} | slurmwright.hpc.dict2parameters }}"
"""

RETURN = """
_value:
  description: The parameters on one line.
  type: str
"""


def spell(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, (list, tuple)) else str(value)


def dict2parameters(parameters: Mapping[str, object]) -> str:
    return " ".join(f"{key}={spell(value)}" for key, value in parameters.items())


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"dict2parameters": dict2parameters}
