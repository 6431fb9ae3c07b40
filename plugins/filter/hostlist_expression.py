"""Filter that folds host names into Slurm hostlist expressions."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

DOCUMENTATION = """
name: hostlist_expression
short_description: Fold host names into Slurm hostlist expressions
description:
  - Gives one expression for each prefix, in order of first appearance, then the names that have no prefix and number.
  - The expressions expand to exactly the names given, whatever their zero padding.
options:
  _input:
    description: Host names.
    type: list
    elements: str
    required: true
"""

EXAMPLES = """
# ["gpu[3-4]", "cn[01-02,07]", "web"]
nodes: "{{ ['gpu3', 'web', 'cn02', 'cn01', 'cn07', 'gpu4'] | slurmwright.hpc.hostlist_expression }}"
"""

RETURN = """
_value:
  description: Hostlist expressions.
  type: list
  elements: str
"""

NUMBERED_NAME = re.compile(r"(.*[^0-9])([0-9]+)")


def fold(numbers: list[str]) -> str:
    runs: list[list[str]] = []
    for number in sorted(numbers, key=lambda digits: (int(digits), len(digits))):
        # Slurm pads a whole range to the width of its first number.
        if runs and number == str(int(runs[-1][-1]) + 1).zfill(len(runs[-1][0])):
            runs[-1].append(number)
        else:
            runs.append([number])
    return ",".join(run[0] if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)


def hostlist_expression(names: Iterable[str]) -> list[str]:
    numbers_by_prefix: dict[str, list[str]] = {}
    unnumbered = []
    for name in dict.fromkeys(map(str, names)):
        if parts := NUMBERED_NAME.fullmatch(name):
            numbers_by_prefix.setdefault(parts[1], []).append(parts[2])
        else:
            unnumbered.append(name)
    return [f"{prefix}[{fold(numbers)}]" for prefix, numbers in numbers_by_prefix.items()] + unnumbered


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"hostlist_expression": hostlist_expression}
