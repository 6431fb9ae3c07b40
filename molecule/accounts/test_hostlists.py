"""Our hostlists against Slurm's, on seeded input. This needs only scontrol, so it borrows the scenario's host."""

import json
import random

import pytest

HEAD = "ClusterName=hpc\nSlurmctldHost=ctl\nPartitionName=all Nodes=ALL\n"


def bracket(chance):
    ranges, low = [], chance.choice([0, 1, 7, 97, 998, 2**32 - 2])
    for _ in range(chance.randint(1, 2)):
        high = low + chance.randint(0, 3)
        first, last = (f"{number:0{chance.choice([1, 1, 2, 4])}}" for number in (low, high))
        ranges.append(first if low == high else f"{first}-{last}")
        low = high + chance.randint(1, 9)
    chance.shuffle(ranges)
    return f"[{','.join(ranges)}]"


def hostlist(chance, stem, suffixes):
    brackets = [chance.choice(["n", "-", "-r0", "x1", "."]) + bracket(chance) for _ in range(chance.randint(0, 3))]
    return stem + "".join(brackets) + chance.choice(suffixes)


@pytest.fixture
def slurm_conf(cluster):
    def call(lines):
        arguments = json.dumps({"dest": "/tmp/hostlists/slurm.conf", "content": HEAD + "\n".join(lines)})
        return json.loads(cluster["ctl"].run("/var/cache/slurmwright/slurmwright-* slurm_conf", arguments).stdout)

    cluster["ctl"].output("rm -rf /tmp/hostlists; mkdir /tmp/hostlists")
    return call


def test_expanding_and_folding_agree_with_scontrol(cluster, witness, slurm_conf):
    def expand(expressions):
        script = 'while read -r list; do scontrol show hostnames "$list" | xargs; done'
        return [line.split() for line in cluster["ctl"].output(script, "\n".join(expressions) + "\n").splitlines()]

    chance = random.Random(1)
    suffixes = ["", "", "-ib"] if witness.series() >= "24.11" else [""]
    lists = [",".join(hostlist(chance, f"h{number}{part}", suffixes) for part in "ab") for number in range(100)]
    names = expand(lists)

    # NodeAddr pairs with NodeName by position, so the two files mean the same only if the order agrees too.
    lines = [f"NodeName={one} NodeAddr=a{at}-[1-{len(names[at])}]" for at, one in enumerate(lists)]
    assert slurm_conf(lines).get("report") is None
    spelled_out = slurm_conf(
        f"NodeName={name} NodeAddr=a{at}-{place}" for at, some in enumerate(names) for place, name in enumerate(some, 1)
    )
    assert (spelled_out.get("needs"), spelled_out.get("changes")) == ("nothing", []), spelled_out.get("msg")

    folded = slurm_conf([*lines, "SlurmdPort=7000"])["restart_nodes"]
    assert sorted(*expand([folded])) == sorted(name for some in names for name in some)


@pytest.mark.parametrize("text", ["n[]", "n[1,]", "n[2-1]", "n[1-2-3]", "n[a-c]", "n[1-70000]", "n[0-99999999999]"])
def test_what_scontrol_refuses_is_refused(cluster, slurm_conf, text):
    assert "Invalid hostlist" in cluster["ctl"].output(f"scontrol show hostnames '{text}' 2>&1 || :")
    assert "is no valid hostlist" in slurm_conf([f"NodeName={text}"])["msg"]
