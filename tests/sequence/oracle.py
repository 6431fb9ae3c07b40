"""Whether the cluster equals its declaration after a green run, without asking the product."""

import base64
import hashlib

from lab import Site, Witness

ON_NODE = "cat /run/slurm/conf/slurm.conf | sha256sum; sha256sum </etc/munge/munge.key"


def differences(witness: Witness, site: Site) -> list[str]:
    """Each way in which the daemons differ from it."""
    written, hash_line, *names = witness.controller.output(
        "sha256sum </etc/slurm/slurm.conf; scontrol show config | grep HASH_VAL; sinfo -ah -o '%R %a'"
    ).splitlines()
    key = hashlib.sha256(base64.b64decode(site.vars["openhpc_munge_key_b64"])).hexdigest()
    states = {
        partition["name"]: partition["partition_params"].get("State", "UP").lower()[:5]
        for partition in site.vars["openhpc_partitions"]
    }
    facts: list[tuple[str, object, object]] = [
        ("the controller's hash", hash_line.split()[-1], "Match"),
        ("the partitions", {name: state[:5] for name, state in map(str.split, names)}, states),
    ]
    for group in site.vars["openhpc_nodegroups"]:
        serves = group["node_params"].get("State") != "FUTURE"
        for node in site.groups.get(f"hpc_{group['name']}", []) if serves else []:
            held = witness.cluster[node].output(ON_NODE).splitlines()
            facts.append((f"the file and the key on {node}", held, [written, f"{key}  -"]))
    return [f"{what}: {found}, not {wanted}" for what, found, wanted in facts if found != wanted]
