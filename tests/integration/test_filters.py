"""The filters that users' templates call."""

import random
import re
import runpy
from collections.abc import Callable
from typing import Any

import pytest
from ansible.errors import AnsibleFilterError

from lab import CHECKOUT


def load(name: str) -> Callable[..., Any]:
    return runpy.run_path(str(CHECKOUT / f"plugins/filter/{name}.py"))["FilterModule"]().filters()[name]


hostlist_expression, config2dict = load("hostlist_expression"), load("config2dict")
dict2parameters, error = load("dict2parameters"), load("error")


def expand(expression: str) -> list[str]:
    """As Slurm does: a range is as wide as its first number."""
    if not (parts := re.fullmatch(r"(.*)\[(.*)]", expression)):
        return [expression]
    ranges = (piece.split("-") for piece in parts[2].split(","))
    return [f"{parts[1]}{n:0{len(ends[0])}}" for ends in ranges for n in range(int(ends[0]), int(ends[-1]) + 1)]


@pytest.mark.parametrize(
    ("names", "expressions"),
    [
        ("gpu3 web cn02 cn01 cn07 gpu4", "gpu[3-4] cn[01-02,07] web"),
        ("n5", "n[5]"),
        ("n8 n9 n10", "n[8-10]"),
        ("n09 n10", "n[09-10]"),
        ("r1n1 r1n2 r2n1", "r1n[1-2] r2n[1]"),
        ("n0001 n1 n0010 n0002 n0008 n0003", "n[1,0001-0003,0008,0010]"),
        ("n1 n02 n3", "n[1,02,3]"),
        ("42 n1 n1", "n[1] 42"),
        ("", ""),
    ],
)
def test_hostlist_expression(names: str, expressions: str) -> None:
    assert hostlist_expression(names.split()) == expressions.split()


@pytest.mark.parametrize("seed", range(5))
def test_hostlists_expand_to_exactly_their_input(seed: int) -> None:
    dice = random.Random(seed)
    names = {f"{dice.choice(['n', 'r1-n'])}{dice.randrange(120):0{dice.randint(1, 3)}}" for _ in range(300)}
    assert sorted(name for part in hostlist_expression(names) for name in expand(part)) == sorted(names)


def test_config2dict() -> None:
    lines = [
        "Cgroup Support Configuration:",
        "MaxDBDMsgs       = 1",
        "MaxDBDMsgs       = 20008",
        "KillWait         = 30 sec",
        "PrologFlags      = (null)",
        "SuspendExcNodes  = N/A",
        "TrackWCKey       = No",
        "ConstrainCores   = yes",
        "SlurmctldHost[0] = ctl",
        "A = b=c",
    ]
    assert config2dict(lines) == {
        "MaxDBDMsgs": "20008",
        "KillWait": "30 sec",
        "PrologFlags": None,
        "SuspendExcNodes": None,
        "TrackWCKey": False,
        "ConstrainCores": True,
        "SlurmctldHost[0]": "ctl",
        "A": "b=c",
    }


def test_dict2parameters() -> None:
    assert dict2parameters({"Weight": 2, "Hidden": True, "AllowQos": ["a", "b"]}) == "Weight=2 Hidden=True AllowQos=a,b"
    assert dict2parameters({}) == ""


def test_error_fails_only_on_a_false_condition() -> None:
    assert error(["n1"], "no nodes") is None
    with pytest.raises(AnsibleFilterError, match="no nodes"):
        error([], "no nodes")
