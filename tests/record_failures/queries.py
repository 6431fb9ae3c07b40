"""What Slurm's commands print for a small cluster that has one of everything."""

from lab import job_fields, wait_until

from .bench import Bench

ON_CONTROLLER = {
    "show-config.txt": "scontrol show config",
    "show-nodes.txt": "scontrol -a -o show nodes",
    "show-partitions.txt": "scontrol -a -o show partitions",
    "show-reservations.txt": "scontrol -o show reservations",
    "show-jobs.txt": "scontrol -a -o show jobs",
    "squeue.txt": "squeue --all --noheader --noconvert --Format="
    + ",".join(f"'{field}:0|#'" for field in job_fields()),
}
ON_NODE = {"show-slurmd.txt": "scontrol show slurmd", "slurmd-C.txt": "slurmd -C"}


def record_queries(bench: Bench) -> dict[str, str]:
    """Needs hosts c0 to c2. Returns the text for each file name."""
    bench.config |= {
        "GresTypes": "scratch",
        "Licenses": "solver:2",
        "SelectTypeParameters": "CR_Core",
        "SlurmctldParameters": "enable_configless",
    }
    bench.records = [
        "NodeName=c[0-1] Sockets=1 CoresPerSocket=2 RealMemory=500 Features=nodegroup_compute,fast",
        "NodeName=c2 Sockets=1 CoresPerSocket=2 RealMemory=500 Features=nodegroup_extra Gres=scratch:4",
        "NodeName=nonesuch",
        "NodeSet=nodegroup_compute Feature=nodegroup_compute",
        "PartitionName=compute Nodes=nodegroup_compute Default=YES MaxTime=60-0",
        "PartitionName=extra Nodes=c[1-2] Hidden=YES MaxTime=30",
    ]
    bench.run_slurmctld()
    for node in ("c0", "c1", "c2"):
        bench.start_slurmd(bench.cluster[node])
    witness = bench.witness
    wait_until(lambda: witness.serving_nodes() == ["c0", "c1", "c2"], "the nodes to register")

    witness.start_job("--job-name=running -w c0")
    witness.submit("--job-name=array --array=1-5 -w c0")
    witness.submit("--job-name=pending --hold --partition=compute,extra --time=10 --exclude=c2")
    witness.submit("--job-name=shaped --hold -N1-2 -n2 --mem-per-cpu=100 --time=90 --time-min=30 --tmp=0 -C fast")
    witness.submit("--job-name=odd --hold -p extra -c2 --mem=300 --gres=scratch:3 -L 'solver:\n1' -A 'a|b'")
    bench.ctl.output("scontrol update nodename=c1 state=drain reason='fan 2 is loud, ticket=4711 State=bad'")
    bench.ctl.output("scontrol create reservation=service nodes=c2 users=root starttime=now duration=60")
    wait_until(lambda: bench.ctl.output("squeue -h -n array -t R"), "a task of the array to start")

    texts = {"slurm.conf": bench.slurm_conf()}
    for host, commands in ((bench.ctl, ON_CONTROLLER), (bench.node, ON_NODE)):
        texts |= {name: host.output(f"SLURM_TIME_FORMAT=%s {command}") + "\n" for name, command in commands.items()}
    return texts
