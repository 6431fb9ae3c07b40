"""Starts of slurmd."""

from .bench import DIED, LOG_FILE, SKIPPED, Bench, case, died_of

STARTED = "slurmd started on"


def start_with(bench: Bench, **parameters: str) -> None:
    """Only the node gets the parameters."""
    bench.run_slurmctld()
    bench.config |= parameters
    bench.start_slurmd()


def use_cgroups(bench: Bench) -> None:
    bench.config |= {
        "ProctrackType": "proctrack/cgroup",
        "TaskPlugin": "task/cgroup,task/affinity",
        "JobAcctGatherType": "jobacct_gather/cgroup",
    }
    bench.other_files["cgroup.conf"] = "ConstrainCores=yes\nConstrainDevices=yes\nConstrainRAMSpace=yes\n"


def replace_munge_key(bench: Bench) -> None:
    bench.node.output("head -c 128 /dev/urandom >/etc/munge/munge.key")


@case("slurmd", STARTED)
def healthy(bench: Bench) -> None:
    bench.run_cluster()


@case("slurmd", f"(?s){STARTED}.*Uptime=")
def healthy_configless(bench: Bench) -> None:
    bench.config["SlurmctldParameters"] = "enable_configless"
    bench.run_slurmctld()
    bench.start_configless_slurmd()


@case("slurmd", SKIPPED, series="22.05")
def unmet_condition(bench: Bench) -> None:
    bench.start(bench.node, "slurmd")


@case("slurmd", "Could not establish a configuration source|DNS SRV lookup failed", series="24.11")
def no_config_source(bench: Bench) -> None:
    bench.start(bench.node, "slurmd")


@case("slurmd", died_of("unrecognized key"))
def unknown_key(bench: Bench) -> None:
    start_with(bench, SchedulerTyp="sched/builtin")


@case("slurmd", died_of("proctrack/nosuch"))
def proctrack_plugin_missing(bench: Bench) -> None:
    start_with(bench, ProctrackType="proctrack/nosuch")


@case("slurmd", died_of("task/nosuch"))
def task_plugin_missing(bench: Bench) -> None:
    start_with(bench, TaskPlugin="task/nosuch")


@case("slurmd", died_of("cgroup"))
def cgroup_defaults(bench: Bench) -> None:
    use_cgroups(bench)
    start_with(bench)


@case("slurmd", died_of("cgroup"))
def cgroup_defaults_with_log_file(bench: Bench) -> None:
    use_cgroups(bench)
    start_with(bench, SlurmdLogFile=LOG_FILE)


@case("slurmd", died_of("Hybrid mode is not supported"))
def cgroup_v2_on_hybrid_machine(bench: Bench) -> None:
    use_cgroups(bench)
    bench.other_files["cgroup.conf"] += "CgroupPlugin=cgroup/v2\n"
    start_with(bench)


@case("slurmd", died_of("Unable to determine this slurmd's NodeName"))
def unknown_node_name(bench: Bench) -> None:
    bench.records[0] = "NodeName=other NodeAddr=127.0.0.2"
    start_with(bench)


@case("slurmd", "Unable to register: Unable to contact")
def no_controller(bench: Bench) -> None:
    bench.start_slurmd()


@case("slurmd", "failed to load configs")
def no_controller_configless(bench: Bench) -> None:
    bench.start_configless_slurmd()


@case("slurmd", "failed to load configs")
def configless_disabled(bench: Bench) -> None:
    bench.run_slurmctld()
    bench.start_configless_slurmd()


@case("slurmd", "Unable to register|Munge decode failed")
def wrong_munge_key(bench: Bench) -> None:
    replace_munge_key(bench)
    start_with(bench)


@case("slurmd", "failed to load configs")
def wrong_munge_key_configless(bench: Bench) -> None:
    bench.config["SlurmctldParameters"] = "enable_configless"
    replace_munge_key(bench)
    bench.run_slurmctld()
    bench.start_configless_slurmd()


@case("slurmd", "Munge encode failed")
def munge_stopped(bench: Bench) -> None:
    bench.run_slurmctld()
    bench.configure(bench.node)
    bench.start(bench.node, "slurmd", munge=False)


@case("slurmd", "Security violation|Unexpected uid")
def slurm_uid_differs(bench: Bench) -> None:
    bench.node.output("usermod --uid 4242 slurm")
    bench.run_cluster()
    bench.ctl.output("scontrol reconfigure")
    bench.witness.submit()


@case("slurmd", died_of("Address already in use"))
def port_taken(bench: Bench) -> None:
    bench.occupy_port(bench.node, 6818)
    start_with(bench)


@case("slurmd", died_of(r"mkdir\("))
def spool_parent_missing(bench: Bench) -> None:
    start_with(bench, SlurmdSpoolDir="/nosuch/spool")


@case("slurmd", f"(?s)differs from hardware.*{STARTED}")
def hardware_differs(bench: Bench) -> None:
    bench.records[0] = "NodeName=c0 CPUs=1"
    start_with(bench)


@case("slurmd", died_of("can't stat gres.conf file"))
def gres_device_missing(bench: Bench) -> None:
    bench.config["GresTypes"] = "gpu"
    bench.records[0] += " Gres=gpu:1"
    bench.other_files["gres.conf"] = "Name=gpu File=/dev/nosuch0\n"
    start_with(bench)


@case("slurmd", "(?i)nvml")
def nvml_unavailable(bench: Bench) -> None:
    bench.config["GresTypes"] = "gpu"
    bench.other_files["gres.conf"] = "AutoDetect=nvml\n"
    start_with(bench)
    bench.wait_for("slurmd", f"{STARTED}|{DIED}")


@case("slurmd", f"reconfigure failed|{DIED}")
def reconfigure_with_unknown_key(bench: Bench) -> None:
    bench.run_cluster()
    bench.config["SchedulerTyp"] = "sched/builtin"
    bench.configure(bench.node)
    bench.mark(bench.node, "slurmd")
    bench.ctl.output("scontrol reconfigure")
