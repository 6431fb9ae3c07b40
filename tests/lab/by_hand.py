"""A cluster as an admin builds it without any role, and the playbook that adopts it."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from .cluster import Cluster
from .declaration import RUNTIME, Site
from .host import Host
from .system import wait_until

DATABASE_PASSWORD = "known-only-to-the-host"
# What the controller holds, less what moves by itself.
VIEW = (
    "scontrol show config | grep -vE 'as of|BOOT_TIME|HASH_VAL|NEXT_JOB_ID'; scontrol -a show partition;"
    "sinfo -ahN -O NodeList:99,NodeHost:99,NodeAddr:99,SocketCoreThread,CPUs,Memory,Disk,Features:200,Weight,Gres:200;"
    "scontrol show topology; [ ! -e /etc/slurm/slurmdbd.conf ] || sacctmgr -nP show assoc"
)


def slurm_view(host: Host) -> set[str]:
    return {" ".join(line.split()) for line in host.run(VIEW).stdout.splitlines()}


def put_files(hosts: Sequence[Host], files: Mapping[str, str]) -> None:
    """A bare name goes beside slurm.conf, and a script is made executable."""
    for host in hosts:
        for name, text in files.items():
            path = name if name.startswith("/") else f"/etc/slurm/{name}"
            host.write(path, text)
            if text.startswith("#!"):
                host.output(f"chmod 755 {path}")


def start_munge(cluster: Cluster) -> None:
    for host in cluster:
        host.output(
            "yes a-key-for-tests | head -c 128 >/etc/munge/munge.key; systemctl enable munge; systemctl restart munge"
        )


def start_accounting(host: Host, slurmdbd_conf: str, database: str = "slurm_acct_db", user: str = "slurm") -> None:
    host.write("/etc/slurm/slurmdbd.conf", f"{slurmdbd_conf}StoragePass={DATABASE_PASSWORD}\n")
    grant = (
        f"create database {database}; grant all on {database}.* to {user}@localhost identified by '{DATABASE_PASSWORD}'"
    )
    host.output(
        f'systemctl start mariadb && mariadb -e "{grant}" && chown slurm: /etc/slurm/slurmdbd.conf &&'
        "chmod 600 /etc/slurm/slurmdbd.conf && systemctl enable --now slurmdbd"
    )
    wait_until(lambda: host.run("sacctmgr -n show cluster").returncode == 0, "slurmdbd to answer", 20)


def adopted_site(cluster: Cluster, folder: Path, hosts: Sequence[str]) -> tuple[Site, str]:
    """Adopts from an inventory that only lists the hosts. Returns a site that plays with the result, and the output."""
    shutil.rmtree(folder, ignore_errors=True)
    site = Site(cluster)
    site.groups, site.vars, site.tasks = {"machines": [*hosts]}, {}, [RUNTIME]
    said = site.deploy(f"-eadopt_dest={folder}", playbook="slurmwright.hpc.adopt").output
    site.further_inventories = [folder]
    return site, said
