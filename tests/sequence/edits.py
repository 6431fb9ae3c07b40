"""Random edits of a declaration. None knows what the guard refuses."""

import base64
from collections.abc import Callable, Mapping, Sequence
from random import Random
from typing import Any

from effects import settings
from effects.table import Kind, Row, Scope
from lab import Site

from .site import SCHEDULING

Value = str | int

# Values that bite, beside the one that scripts/check-effects has for most keys.
VALUES: dict[str, Sequence[Value]] = {
    "slurm AccountingStorageEnforce": ("associations", "limits", "qos", "safe"),
    "slurm AccountingStorageTRES": ("gres/gpu", "license/foo"),
    "slurm AccountingStorageType": ("accounting_storage/none",),
    "slurm DefMemPerCPU": (100, 600, 2500),
    "slurm DefMemPerNode": (100, 2500),
    "slurm EnforcePartLimits": ("ANY", "ALL"),
    "slurm JobAcctGatherType": ("jobacct_gather/none",),
    "slurm JobSubmitPlugins": ("require_timelimit", "lua", "all_partitions"),
    "slurm Licenses": ("foo:4,bar:2,baz:1", "foo:2,bar:2", "foo:4", "foo:4,bar:1", "bar:2"),
    "slurm MaxArraySize": (2, 50),
    "slurm MaxJobCount": (5, 20000),
    "slurm MaxMemPerCPU": (100, 900),
    "slurm MaxMemPerNode": (1000, 3000),
    "slurm MaxTasksPerNode": (2, 256),
    "slurm MinJobAge": (4000,),  # the judge must still find the jobs
    "slurm PreemptMode": ("SUSPEND", "GANG"),
    "slurm PrologFlags": ("Alloc", "Serial", "NoHold"),
    "slurm SchedulerParameters": (f"{SCHEDULING},bf_continue", f"{SCHEDULING},nohold_on_prolog_fail"),
    "slurm SelectType": ("select/linear", "select/cons_res"),
    "slurm SelectTypeParameters": ("CR_CPU", "CR_Core_Memory", "CR_Socket"),
    "slurm SlurmdUser": ("slurm",),
    "slurm SuspendTime": (6000,),
    "slurm TopologyPlugin": ("topology/none",),
    **{f"cgroup {key}": (90,) for key in ("AllowedRAMSpace", "AllowedSwapSpace", "MaxRAMPercent", "MaxSwapPercent")},
    **{f"cgroup {key}": (90,) for key in ("AllowedKmemSpace", "MaxKmemPercent", "MemoryLimitThreshold")},
    "node CoresPerSocket": (4, 12),
    "node CoreSpecCount": (1, 3),
    "node CPUSpecList": ("0", "0-2"),
    "node Feature": ("extra",),
    "node MemSpecLimit": (64, 900),
    "node RealMemory": (1000, 3000),
    "node Sockets": (2,),
    "node State": ("DOWN", "DRAIN", "FUTURE", "IDLE"),
    "node ThreadsPerCore": (2,),
    "node TmpDisk": (1, 20),
    "node Port": (7818,),
    "partition Shared": ("FORCE",),
    "partition SelectTypeParameters": ("CR_Socket",),
    "partition SuspendTime": (6000,),
    "partition AllocNodes": ("ctl", "c0"),
    "partition AllowAccounts": ("physics", "biology", "root"),
    "partition AllowGroups": ("staff", "root", "ada,bob"),
    "partition AllowQos": ("normal", "short"),
    "partition DefMemPerCPU": (100, 600),
    "partition DenyAccounts": ("physics", "biology"),
    "partition DenyQos": ("normal", "short"),
    "partition MaxCPUsPerNode": (2, 8),
    "partition MaxMemPerCPU": (100, 900),
    "partition MaxNodes": (1, 4),
    "partition MaxTime": ("1:00:00", "1-0", "90-0"),
    "partition MinNodes": (1, 2),
    "partition OverSubscribe": ("FORCE:2", "EXCLUSIVE", "YES"),
    "partition QOS": ("short", "normal"),
    "partition State": ("DOWN", "INACTIVE", "DRAIN"),
}
# For any other key. Slurm turns most such words down, which a run must survive too.
BY_KIND: dict[Kind, Sequence[Value]] = {Kind.number: (60, 600), Kind.boolean: ("yes", "no"), Kind.duration: ("20:00",)}
OTHER_WORD = "nosuch"
# These start a record, and have edits of their own.
RECORD_KEYS = ("slurm NodeName", "slurm NodeSet", "slurm PartitionName", "slurm FrontendName", "partition Nodes")


class Editor:
    def __init__(self, table: Mapping[str, Row], series: str) -> None:
        self.rows = [
            row
            for row in table.values()
            if row.exists_in(series) and row.scope != Scope.gres and row.label not in RECORD_KEYS
        ]
        self.known = {each.label: each for group in (*settings.GROUPS, settings.ACCOUNTING) for each in group}
        self.drawn: set[str] = set()

    def edit(self, site: Site, dice: Random) -> str:
        """Makes one edit, and describes it."""
        throw = dice.random()
        if throw < 0.15:
            return dice.choice(EDITS)(site, dice)
        return self._set_key(site, dice, dice.choice([row for row in self.rows if throw > 0.35 or row.label in VALUES]))

    def _set_key(self, site: Site, dice: Random, row: Row) -> str:
        known = self.known.get(row.label)
        values = VALUES.get(row.label) or ([known.value] if known else BY_KIND.get(row.kind, [OTHER_WORD]))
        value = dice.choice(values)
        site.config.update(known.beside if known and value == known.value else {})
        site.config.update({"SelectTypeParameters": "CR_Memory"} if value == "select/linear" else {})
        if value == "accounting_storage/none":
            site.vars.update(openhpc_qos=[], openhpc_accounts=[])
        group, partition = dice.choice(_groups(site)), dice.choice(_partitions(site))
        place, name = {
            Scope.slurm: (site.config, ""),
            Scope.node: (group["node_params"], f" in {group['name']}"),
            Scope.partition: (partition["partition_params"], f" in {partition['name']}"),
            Scope.cgroup: (site.vars["openhpc_cgroup_config"], " in cgroup.conf"),
        }[row.scope]
        place[row.name] = value
        self.drawn.add(row.label)
        return f"{row.name}={value}{name}"


def _groups(site: Site) -> list[dict[str, Any]]:
    return [*site.vars["openhpc_nodegroups"]]


def _partitions(site: Site) -> list[dict[str, Any]]:
    return [*site.vars["openhpc_partitions"]]


def add_or_remove_node(site: Site, dice: Random) -> str:
    node, group = dice.choice([("c0", "hpc_red"), ("c1", "hpc_blue")])
    for hosts in site.groups.values():
        if node in hosts:
            hosts.remove(node)
            return f"remove {node}"
    site.groups[group].append(node)
    return f"add {node}"


def add_spare_node(site: Site, dice: Random) -> str:
    """It has no host, as when it is yet to be built."""
    name = f"spare{dice.randrange(100)}"
    hardware = {"CPUs": 1, "State": "FUTURE"}
    site.vars["openhpc_nodegroups"] = [
        *(group for group in _groups(site) if group["name"] != "spare"),
        {"name": "spare", "nodes": name, "ram_mb": 100, "node_params": hardware},
    ]
    return f"add {name}"


def change_partition_nodes(site: Site, dice: Random) -> str:
    partition = dice.choice(_partitions(site))
    partition["nodegroups"] = dice.choice([["red"], ["blue"], ["red", "blue"]])
    return f"partition {partition['name']} of {'+'.join(partition['nodegroups'])}"


def add_or_remove_partition(site: Site, dice: Random) -> str:
    name = dice.choice(["side", "urgent", "extra"])
    kept = [partition for partition in _partitions(site) if partition["name"] != name]
    added = {"name": name, "nodegroups": ["blue"], "default": False, "partition_params": {}}
    is_new = kept == _partitions(site)
    site.vars["openhpc_partitions"] = [*kept, added] if is_new else kept
    return f"{'add' if is_new else 'remove'} partition {name}"


def change_gres(site: Site, dice: Random) -> str:
    conf, files = dice.choice([("gpu:a:1", "0"), ("gpu:a:3", "[0-2]"), ("gpu:b:2", "[0-1]"), ("", ""), ("tape:2", "")])
    group = _groups(site)[0]
    group["gres"] = (
        [{"conf": conf, "file": f"/dev/fake{files}"}] if files else [*group["gres"][:1], {"conf": conf}] if conf else []
    )
    return f"GRES {group['gres']}"


def change_features(site: Site, dice: Random) -> str:
    group = dice.choice(_groups(site))
    group["features"] = dice.choice([[], ["fast"], ["fast", "roomy"]])
    return f"features {group['features']} in {group['name']}"


def change_memory(site: Site, dice: Random) -> str:
    group = dice.choice(_groups(site))
    group["ram_mb"] = dice.choice([300, 1000, 3000])
    return f"{group['ram_mb']} MB in {group['name']}"


def turn_preemption_off(site: Site, _: Random) -> str:
    site.config.update(PreemptType="preempt/none", PreemptMode="OFF")
    return "preemption off"


def change_munge_key(site: Site, dice: Random) -> str:
    site.vars["openhpc_munge_key_b64"] = base64.b64encode(dice.randbytes(64)).decode()
    return "new munge key"


EDITS: Sequence[Callable[[Site, Random], str]] = (
    *(add_or_remove_node, add_spare_node, change_partition_nodes, add_or_remove_partition, change_gres),
    *(change_features, change_memory, turn_preemption_off, change_munge_key),
)
