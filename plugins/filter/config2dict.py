"""Filter that reads the output of `scontrol show config`."""

from __future__ import annotations

from collections.abc import Callable, Iterable

DOCUMENTATION = """
name: config2dict
short_description: Read the output of scontrol show config into a map
description:
  - Splits each line at its first equals sign, and skips lines that have none.
  - C((null)) and C(n/a) become null, C(yes) and C(no) booleans. Everything else, numbers too, stays a string.
options:
  _input:
    description: Lines of output.
    type: list
    elements: str
    required: true
"""

EXAMPLES = """
# {"KillWait": "30 sec", "TrackWCKey": false}
config: "{{ ['KillWait = 30 sec', 'TrackWCKey = No'] | slurmwright.hpc.config2dict }}"
"""

RETURN = """
_value:
  description: The parameters by name.
  type: dict
"""

SPECIAL_VALUES = {"(null)": None, "n/a": None, "yes": True, "no": False}


def config2dict(lines: Iterable[str]) -> dict[str, str | bool | None]:
    pairs = (map(str.strip, line.split("=", 1)) for line in lines if "=" in line)
    return {key: SPECIAL_VALUES.get(value.lower(), value) for key, value in pairs}


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"config2dict": config2dict}
