"""What the admin wants, apart from how the role's variables say it, and random edits of that."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from random import Random

from lab import Cluster, Site

GROUPS = ("red", "blue")
EXTRA_PARTITIONS = ("short", "long")

# Each key's values, spelt as `scontrol show config` begins them. A cluster starts with the first.
VALUES = {
    "KillWait": ("30", "41", "52"),
    "MaxStepCount": ("40000", "30000"),
    "SlurmdTimeout": ("300", "400"),
    "SchedulerParameters": ("sched_interval=1", "sched_interval=2"),
    "MaxJobCount": ("10000", "20000"),
    "SchedulerType": ("sched/backfill", "sched/builtin"),
    "SlurmdLogFile": ("/var/log/slurm/slurmd.log", "/var/log/slurm/node.log"),
    "SlurmdPort": ("6818", "7818"),
    "ProctrackType": ("proctrack/linuxproc", "proctrack/pgid"),
    "SlurmdSpoolDir": ("/var/spool/slurmd", "/var/spool/moved"),
}


@dataclass
class Model:
    group_of: dict[str, str]  # the hosts that are nodes
    munge_key: bytes
    config: dict[str, str] = field(default_factory=lambda: {key: values[0] for key, values in VALUES.items()})
    cores: dict[str, int] = field(default_factory=lambda: dict.fromkeys(GROUPS, 2))
    weight: dict[str, int] = field(default_factory=lambda: dict.fromkeys(GROUPS, 1))
    partitions: dict[str, tuple[str, ...]] = field(default_factory=lambda: {"main": GROUPS})
    days: int = 10  # every partition's MaxTime

    def nodes_of(self, partition: str) -> set[str]:
        return {node for node, group in self.group_of.items() if group in self.partitions.get(partition, ())}

    def cores_of(self, node: str) -> int | None:
        return self.cores[self.group_of[node]] if node in self.group_of else None

    def site(self, cluster: Cluster) -> Site:
        site = Site(cluster)
        site.groups = {"control": ["ctl"]}
        for group in GROUPS:
            site.groups[f"hpc_{group}"] = sorted(node for node in self.group_of if self.group_of[node] == group)
        # Declared hardware keeps a seed's course the same on any machine.
        site.config.update(self.config, SlurmdParameters="config_overrides", MinJobAge=86400)
        site.vars.update(
            openhpc_munge_key_b64=base64.b64encode(self.munge_key).decode(),
            openhpc_job_maxtime=f"{self.days}-0",
            openhpc_nodegroups=[self._nodegroup(group) for group in GROUPS],
            openhpc_partitions=[
                {"name": name, "nodegroups": [*groups], "default": name == "main"}
                for name, groups in self.partitions.items()
            ],
        )
        return site

    def _nodegroup(self, name: str) -> dict[str, object]:
        params = {"Sockets": 1, "CoresPerSocket": self.cores[name], "ThreadsPerCore": 1, "Weight": self.weight[name]}
        return {"name": name, "ram_mb": 500, "node_params": params}


def change_parameter(model: Model, dice: Random, _: Sequence[str]) -> str:
    key = dice.choice([*VALUES])
    model.config[key] = dice.choice([value for value in VALUES[key] if value != model.config[key]])
    return f"{key}={model.config[key]}"


def add_or_remove_node(model: Model, dice: Random, hosts: Sequence[str]) -> str:
    host = dice.choice([host for host in hosts if [host] != [*model.group_of]])
    if model.group_of.pop(host, None):
        return f"remove {host}"
    model.group_of[host] = dice.choice(GROUPS)
    return f"add {host} to {model.group_of[host]}"


def move_node(model: Model, dice: Random, _: Sequence[str]) -> str:
    node = dice.choice(sorted(model.group_of))
    model.group_of[node] = next(group for group in GROUPS if group != model.group_of[node])
    return f"move {node} to {model.group_of[node]}"


def change_partition(model: Model, dice: Random, _: Sequence[str]) -> str:
    name = dice.choice(EXTRA_PARTITIONS)
    if name in model.partitions and dice.random() < 0.6:
        del model.partitions[name]
        return f"remove partition {name}"
    model.partitions[name] = tuple(dice.sample(GROUPS, dice.randint(1, 2)))
    return f"partition {name} of {'+'.join(model.partitions[name])}"


def change_time_limit(model: Model, dice: Random, _: Sequence[str]) -> str:
    model.days = dice.randint(2, 30)
    return f"MaxTime={model.days}-0"


def change_weight(model: Model, dice: Random, _: Sequence[str]) -> str:
    group = dice.choice(GROUPS)
    model.weight[group] = dice.randint(1, 99)
    return f"Weight={model.weight[group]} in {group}"


def change_cores(model: Model, dice: Random, _: Sequence[str]) -> str:
    group = dice.choice(GROUPS)
    model.cores[group] = 5 - model.cores[group]
    return f"{model.cores[group]} cores in {group}"


def change_munge_key(model: Model, dice: Random, _: Sequence[str]) -> str:
    model.munge_key = dice.randbytes(64)
    return "new munge key"


EDITS: dict[Callable[[Model, Random, Sequence[str]], str], int] = {
    change_parameter: 8,
    add_or_remove_node: 5,
    change_partition: 4,
    move_node: 1,
    change_time_limit: 1,
    change_weight: 1,
    change_cores: 1,
    change_munge_key: 1,
}


def edit(model: Model, dice: Random, hosts: Sequence[str]) -> str:
    """Makes one edit, and describes it."""
    return dice.choices([*EDITS], [*EDITS.values()])[0](model, dice, hosts)
