"""Says when a refusal is right and whether the cluster equals the model, without asking the product."""

import hashlib
from collections.abc import Sequence

from lab import Witness

from .jobs import Job
from .model import Model

NEED_IDLE_NODES = ("ProctrackType", "SlurmdSpoolDir")
CUT_HOSTS_OFF = ("SlurmdPort",)
TRIED_ON_ONE_NODE_BEFORE_23_11 = ("ProctrackType", "SlurmdSpoolDir", "SlurmdLogFile")


def would_lose(job: Job, old: Model, new: Model) -> bool:
    if job.partition not in new.partitions:
        return True
    if job.node:
        moved = any(old.config[key] != new.config[key] for key in NEED_IDLE_NODES)
        return moved or old.cores_of(job.node) != new.cores_of(job.node)
    return bool(job.required_node) and job.required_node not in new.nodes_of(job.partition)


def would_strand(job: Job, new: Model) -> bool:
    """A pending job whose partition is left without nodes is not lost, but a refusal for its sake is fair."""
    return not job.node and not new.nodes_of(job.partition)


def in_the_way(jobs: Sequence[Job], maybe_live: Sequence[Model], new: Model) -> list[Job]:
    return [job for job in jobs if would_strand(job, new) or any(would_lose(job, old, new) for old in maybe_live)]


def needs_more_hosts(old: Model, new: Model, series: str) -> bool:
    """Whether a play may be refused for leaving hosts out."""
    keys = CUT_HOSTS_OFF + (TRIED_ON_ONE_NODE_BEFORE_23_11 if series < "23.11" else ())
    return old.munge_key != new.munge_key or any(old.config[key] != new.config[key] for key in keys)


def differences(witness: Witness, model: Model) -> list[str]:
    """Each way in which the daemons differ from the model."""
    facts: list[tuple[str, object, object]] = []
    facts += [(key, witness.live(key).split()[0], value) for key, value in model.config.items()]
    facts.append(("serving nodes", witness.serving_nodes(), sorted(model.group_of)))

    nodes = _records(witness, "node", "NodeName")
    facts.append(("nodes", nodes.keys() - {"nonesuch"}, model.group_of.keys()))
    for node in nodes.keys() & model.group_of.keys():
        group = model.group_of[node]
        wanted = {"CPUTot": model.cores[group], "Weight": model.weight[group], "ActiveFeatures": f"nodegroup_{group}"}
        facts += [(f"{key} of {node}", nodes[node][key], str(value)) for key, value in wanted.items()]
        facts += _held_by_node(witness, node, model)

    partitions = _records(witness, "partition", "PartitionName")
    facts.append(("partitions", partitions.keys(), model.partitions.keys()))
    for name in partitions.keys() & model.partitions.keys():
        members = set(witness.controller.output(f"sinfo -hN -p {name} -o %N").split())
        facts.append((f"nodes of {name}", members, model.nodes_of(name)))
        facts.append((f"MaxTime of {name}", partitions[name]["MaxTime"], f"{model.days}-00:00:00"))
        facts.append((f"state of {name}", partitions[name]["State"], "UP"))
    return [f"{what}: {found}, not {wanted}" for what, found, wanted in facts if found != wanted]


def _held_by_node(witness: Witness, node: str, model: Model) -> list[tuple[str, object, object]]:
    host = witness.cluster[node]
    status = host.run("scontrol show slurmd").stdout
    cached = host.run("cat /run/slurm/conf/slurm.conf").stdout.strip()
    sockets = host.output("ss -Hltn")
    key_hash = host.output("sha256sum /etc/munge/munge.key").split()[0]
    credential = witness.controller.output("munge -n")
    return [
        (f"{node} holds the controller's file", cached == witness.controller.output("cat /etc/slurm/slurm.conf"), True),
        (f"slurmd on {node} logs to the declared file", model.config["SlurmdLogFile"] in status, True),
        (f"slurmd on {node} listens on the declared port", f":{model.config['SlurmdPort']} " in sockets, True),
        (f"munge key on {node}", key_hash, hashlib.sha256(model.munge_key).hexdigest()),
        (f"unmunge on {node}", host.run("unmunge", credential).returncode, 0),
    ]


def _records(witness: Witness, kind: str, name_key: str) -> dict[str, dict[str, str]]:
    lines = witness.controller.output(f"scontrol -ao show {kind}").splitlines()
    records = (dict(word.split("=", 1) for word in line.split() if "=" in word) for line in lines)
    return {record[name_key]: record for record in records}
