"""The cluster that each round starts from, and the jobs that its users bring."""

import base64
from random import Random

from effects.changes import turn_accounting_on
from effects.settings import write_hooks
from lab import RUNTIME, Cluster, JobKind, Jobs, Site

HOSTS = ("ctl", "c0", "c1")
SCHEDULING = "sched_interval=1,batch_sched_delay=0,bf_interval=2"
USERS = """
groupadd -g 2000 staff; useradd -u 2001 -m -G staff ada; useradd -u 2002 -m bob
for number in 0 1 2; do mknod /dev/fake$number c 1 3; done
"""
RESERVATIONS = {
    "licences": "licenses=bar:2 flags=license_only",
    "cores": "nodes=c1 corecnt=1 flags=ignore_jobs",
}

# What a waiting job may ask for. Each fits the cluster as a round finds it. Slurm 24.11 never starts one
# with --ntasks-per-gpu that was once held, so only running jobs have that.
REQUESTS = (
    *("", "--mem=1500", "--mem-per-cpu=400 -n4", "-c6", "-N2", "-n12", "-N1 -n5", "--time=600", "--tmp=5"),
    *("--gres=gpu:a:2", "--gpus=1", "-Cfast", "-C'fast|roomy'", "-Lfoo:3", "--exclusive"),
    *("-wc0", "-wc1", "-xc0", "-xc1", "-pside", "-pmain,side", "--time=9000 --time-min=30"),
)
RUNNING_REQUESTS = (
    *("-wc0 -c2", "-wc0 --gres=gpu:1", "-wc0 -n2 --ntasks-per-gpu=1", "-wc1 -pside,main", "-xc1"),
    *("-wc0 --mem=200", "-wc1 --mem-per-cpu=100 --time=600"),
)


def prepare(cluster: Cluster) -> Site:
    """Readies blank hosts, and returns the first declaration."""
    for host in cluster:
        host.output(USERS)
    write_hooks(cluster)
    site = Site(cluster)
    turn_accounting_on(site)
    site.tasks = [RUNTIME]
    site.groups = {"control": ["ctl"], "hpc_red": ["c0"], "hpc_blue": ["c1"]}
    # Declared hardware keeps a seed's course the same on any machine.
    site.config.update(SlurmdParameters="config_overrides", MinJobAge=3000, Licenses="foo:4,bar:2")
    site.config.update(SchedulerParameters=SCHEDULING)
    hardware = {"Sockets": 1, "CoresPerSocket": 8, "ThreadsPerCore": 1, "TmpDisk": 10}
    gpus = [{"conf": "gpu:a:2", "file": "/dev/fake[0-1]"}]
    site.vars.update(
        openhpc_munge_key_b64=base64.b64encode(Random(0).randbytes(64)).decode(),
        openhpc_nodegroups=[
            {"name": "red", "ram_mb": 2000, "features": ["fast"], "gres": gpus, "node_params": {**hardware}},
            {"name": "blue", "ram_mb": 2000, "features": ["roomy"], "node_params": {**hardware}},
        ],
        openhpc_partitions=[
            {"name": "main", "nodegroups": ["red", "blue"], "partition_params": {}},
            {"name": "side", "nodegroups": ["blue"], "default": False, "partition_params": {}},
            {"name": "urgent", "nodegroups": ["red"], "default": False, "partition_params": {"PriorityTier": 10}},
        ],
        openhpc_qos=[{"name": "short", "params": {"MaxWall": "1:00:00"}}],
        openhpc_accounts=[{"name": "physics", "users": ["ada"]}, {"name": "biology"}],
    )
    return site


def fill_queue(jobs: Jobs, dice: Random) -> None:
    """Each kind of job is there four times in five, so that changes meet an idle node or a quiet queue too."""

    def some(*kinds: JobKind) -> list[JobKind]:
        return [kind for kind in kinds if dice.random() < 0.8]

    def waiting(title: str, flags: str, command: str = "sbatch") -> JobKind:
        request = dice.choice(REQUESTS if command == "sbatch" else ("", "-wc0", "-wc1"))
        # Slurm 24.11 would not let its time be brought forward once the node that it excludes is gone.
        request = "" if "--begin" in flags and request.startswith("-x") else request
        return JobKind(title, f"{flags} {request}", command, dice.choice(["ada", "ada", "ada", "bob"]), "PENDING")

    reservation = dice.choice([*RESERVATIONS])
    jobs.controller.output(
        f"scontrol create reservationname=class starttime=now duration=100000 users=ada {RESERVATIONS[reservation]}"
    )
    runs = dice.choice(RUNNING_REQUESTS)
    is_suspended, has_array = dice.random() < 0.8, dice.random() < 0.8
    jobs.submit(
        [
            *some(JobKind("running", runs, user="ada"), JobKind("wide", "-N2", user="ada")),
            *([JobKind("array", "--array=1-3%1 -wc1", user="ada")] if has_array else []),
            *some(JobKind("interactive", "-wc1", dice.choice(["srun", "salloc"]), "ada")),
            *([JobKind("suspended", "-wc0", user="ada")] if is_suspended else []),
        ]
    )
    jobs.submit(
        [
            *([JobKind("preempting", "-purgent -c8", user="ada")] if is_suspended else []),
            waiting("held", "--hold"),
            *some(waiting("dependent", "--dependency=afterany:$last"), waiting("later", "--begin=now+1day")),
            *([JobKind("pending", "-wc1 -c8", user="ada", state="PENDING")] if has_array else []),
            *some(JobKind("reserved", "--hold --reservation=class", user="ada", state="PENDING")),
            *some(waiting("waiting srun", "--hold", "srun")),
        ]
    )
