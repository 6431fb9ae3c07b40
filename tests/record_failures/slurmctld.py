"""Starts of slurmctld, and what a running one says about its nodes."""

from .bench import DIED, LOG_FILE, SKIPPED, STATE, Bench, case, died_of

ACCOUNTING = {"AccountingStorageType": "accounting_storage/slurmdbd", "AccountingStorageHost": "ctl"}
SERVING = "Running as primary controller"


def start_with(bench: Bench, *records: str, **parameters: str) -> None:
    bench.records += records
    bench.config |= parameters
    bench.start_slurmctld()


def run_then_stop(bench: Bench) -> None:
    bench.run_slurmctld()
    bench.witness.submit()
    bench.ctl.output("systemctl stop slurmctld")


def register_node(bench: Bench, line: str) -> None:
    bench.records[0] = line
    bench.run_slurmctld()
    bench.start_slurmd()


def reconfigure(bench: Bench) -> None:
    bench.configure(bench.ctl)
    bench.mark(bench.ctl, "slurmctld")
    bench.ctl.run("systemctl reload slurmctld")


@case("slurmctld", SERVING)
def healthy(bench: Bench) -> None:
    bench.run_cluster()


@case("slurmctld", SERVING)
def healthy_with_accounting(bench: Bench) -> None:
    bench.config |= ACCOUNTING
    bench.run_slurmdbd()
    bench.run_cluster()


@case("slurmctld", SKIPPED)
def config_missing(bench: Bench) -> None:
    bench.start(bench.ctl, "slurmctld")


@case("slurmctld", died_of("unrecognized key"))
def unknown_key(bench: Bench) -> None:
    start_with(bench, SchedulerTyp="sched/builtin")


@case("slurmctld", died_of("Parse error in file"))
def syntax_error(bench: Bench) -> None:
    start_with(bench, DebugFlags="Backfill, Gres")


@case("slurmctld", died_of("4G"))
def bad_number(bench: Bench) -> None:
    start_with(bench, "NodeName=c1 RealMemory=4G")


@case("slurmctld", "retrying in 1sec")
def include_missing(bench: Bench) -> None:
    start_with(bench, "Include /etc/slurm/nosuch.conf")


@case("slurmctld", died_of("Invalid user for SlurmUser"))
def unknown_slurm_user(bench: Bench) -> None:
    start_with(bench, SlurmUser="nosuch")


@case("slurmctld", died_of("auth/nosuch"))
def auth_plugin_missing(bench: Bench) -> None:
    start_with(bench, AuthType="auth/nosuch")


@case("slurmctld", died_of("select/nosuch"))
def select_plugin_missing(bench: Bench) -> None:
    start_with(bench, SelectType="select/nosuch")


@case("slurmctld", died_of("job_submit/nosuch"))
def job_submit_plugin_missing(bench: Bench) -> None:
    start_with(bench, JobSubmitPlugins="nosuch")


@case("slurmctld", died_of("job_submit/nosuch"))
def job_submit_plugin_missing_with_log_file(bench: Bench) -> None:
    start_with(bench, JobSubmitPlugins="nosuch", SlurmctldLogFile=LOG_FILE)


@case("slurmctld", died_of("job_submit.lua"))
def job_submit_script_broken(bench: Bench) -> None:
    bench.ctl.write("/etc/slurm/job_submit.lua", "function slurm_job_submit()\n")
    start_with(bench, JobSubmitPlugins="lua")


@case("slurmctld", "Munge (en|de)code failed")
def munge_stopped(bench: Bench) -> None:
    bench.configure(bench.ctl)
    bench.start(bench.ctl, "slurmctld", munge=False)
    bench.wait_for("slurmctld", f"{SERVING}|{DIED}")
    bench.start_slurmd()


@case("slurmctld", died_of("Address already in use"))
def port_taken(bench: Bench) -> None:
    bench.occupy_port(bench.ctl, 6817)
    bench.start_slurmctld()


@case("slurmctld", died_of("Address already in use"))
def port_taken_with_log_file(bench: Bench) -> None:
    bench.occupy_port(bench.ctl, 6817)
    start_with(bench, SlurmctldLogFile=LOG_FILE)


@case("slurmctld", rf"(?s)[Uu]nable to open logfile.*{SERVING}")
def log_folder_missing(bench: Bench) -> None:
    start_with(bench, SlurmctldLogFile="/nosuch/slurmctld.log")


@case("slurmctld", died_of("not a valid controller"))
def not_a_controller(bench: Bench) -> None:
    start_with(bench, SlurmctldHost="c0")


@case("slurmctld", died_of(r"mkdir\("))
def state_folder_missing(bench: Bench) -> None:
    start_with(bench, StateSaveLocation="/nosuch/state")


@case("slurmctld", died_of("Incorrect permissions|Permission denied"))
def state_folder_unwritable(bench: Bench) -> None:
    bench.ctl.output(f"chown root: {STATE}")
    bench.start_slurmctld()


@case("slurmctld", died_of("Incorrect permissions|Permission denied"))
def state_folder_unwritable_with_log_file(bench: Bench) -> None:
    bench.ctl.output(f"chown root: {STATE}")
    start_with(bench, SlurmctldLogFile=LOG_FILE)


@case("slurmctld", died_of("CLUSTER NAME MISMATCH"))
def cluster_name_mismatch(bench: Bench) -> None:
    run_then_stop(bench)
    start_with(bench, ClusterName="other")


@case("slurmctld", died_of("CLUSTER ID MISMATCH"), series="24.11")
def cluster_id_mismatch(bench: Bench) -> None:
    run_then_stop(bench)
    bench.run_slurmdbd()
    start_with(bench, **ACCOUNTING)


@case("slurmctld", died_of("incompatible"))
def state_incompatible(bench: Bench) -> None:
    run_then_stop(bench)
    state = bench.ctl.root / STATE.lstrip("/") / "node_state"
    state.write_bytes(state.read_bytes().replace(b"PROTOCOL_VERSION", b"AN_OLDER_VERSION", 1))
    bench.start_slurmctld()


@case("slurmctld", died_of("Incomplete job state"))
def state_truncated(bench: Bench) -> None:
    run_then_stop(bench)
    bench.ctl.output(f"truncate -s 200 {STATE}/job_state")
    bench.start_slurmctld()


@case("slurmctld", died_of("Duplicated Node(Host)?Name"))
def duplicated_node_name(bench: Bench) -> None:
    start_with(bench, "NodeName=n[0-3] NodeAddr=127.0.0.[2-5]", "NodeName=n[2-3] NodeHostname=m[2-3]")


@case("slurmctld", died_of("Duplicated NodeHostName"))
def duplicated_node_host_name(bench: Bench) -> None:
    start_with(bench, bench.records[0])


@case("slurmctld", died_of("duplicate entry for partition"))
def duplicate_partition(bench: Bench) -> None:
    start_with(bench, "PartitionName=compute Nodes=c0")


@case("slurmctld", died_of("Invalid node names in partition"))
def partition_names_unknown_node(bench: Bench) -> None:
    start_with(bench, "PartitionName=gpu Nodes=gpu05")


@case("slurmctld", died_of("Unable to create Node"))
def bad_hostlist(bench: Bench) -> None:
    start_with(bench, "NodeName=n[3-1]")


@case("slurmctld", died_of("No PartitionName information"), series="22.05")
def no_partition(bench: Bench) -> None:
    bench.records.pop()
    bench.start_slurmctld()


@case("slurmctld", died_of("MaxNodeCount has changed|inconsistency detected"), series="22.05")
def reconfigure_with_new_node(bench: Bench) -> None:
    bench.run_slurmctld()
    bench.records.append("NodeName=c1 NodeAddr=127.0.0.2")
    bench.configure(bench.ctl)
    bench.mark(bench.ctl, "slurmctld")
    bench.ctl.run("scontrol reconfigure")


@case("slurmctld", f"reconfigure failed|{DIED}")
def reconfigure_with_unknown_key(bench: Bench) -> None:
    bench.run_slurmctld()
    bench.config["SchedulerTyp"] = "sched/builtin"
    reconfigure(bench)


@case("slurmctld", f"reconfigure failed|{DIED}", series="24.11")
def reconfigure_with_plugin_missing(bench: Bench) -> None:
    bench.run_slurmctld()
    bench.config["JobSubmitPlugins"] = "nosuch"
    reconfigure(bench)


@case("slurmctld", died_of("has invalid child"))
def topology_unknown_child(bench: Bench) -> None:
    bench.other_files["topology.conf"] = "SwitchName=leaf Nodes=c0\nSwitchName=spine Switches=leaf,nosuch\n"
    start_with(bench, TopologyPlugin="topology/tree")


@case("slurmctld", died_of("has already been defined"))
def topology_duplicate_switch(bench: Bench) -> None:
    bench.other_files["topology.conf"] = "SwitchName=leaf Nodes=c0\n" * 2
    start_with(bench, TopologyPlugin="topology/tree")


@case("slurmctld", died_of("has an invalid qos"))
def unknown_qos(bench: Bench) -> None:
    bench.run_slurmdbd()
    start_with(bench, "PartitionName=short Nodes=c0 QOS=nosuch", AccountingStorageEnforce="qos", **ACCOUNTING)


@case("slurmctld", died_of("slurmdbd is required"))
def tres_without_slurmdbd(bench: Bench) -> None:
    start_with(bench, AccountingStorageTRES="gres/gpu")


@case("slurmctld", f"Retrying initial connection|{DIED}")
def slurmdbd_stopped(bench: Bench) -> None:
    start_with(bench, **ACCOUNTING)


@case("slurmctld", "heartbeat", series="24.11")
def backup_without_shared_state(bench: Bench) -> None:
    bench.records.append("SlurmctldHost=c0")
    bench.run_slurmctld()
    bench.configure(bench.node)
    bench.start(bench.node, "slurmctld")


@case("slurmctld", rf"(?s)getaddrinfo.*{SERVING}")
def node_name_unresolvable(bench: Bench) -> None:
    start_with(bench, "NodeName=nosuch")


@case("slurmctld", "Munge decode failed")
def wrong_munge_key(bench: Bench) -> None:
    bench.run_slurmctld()
    bench.node.output("head -c 128 /dev/urandom >/etc/munge/munge.key")
    bench.start_slurmd()


@case("slurmctld", "appears to have a different slurm.conf")
def node_has_other_config(bench: Bench) -> None:
    bench.run_slurmctld()
    bench.config["KillWait"] = "47"
    bench.start_slurmd()


@case("slurmctld", "configless is disabled")
def configless_disabled(bench: Bench) -> None:
    bench.run_slurmctld()
    bench.start_configless_slurmd()


@case("slurmctld", "Low RealMemory|low real_memory")
def low_real_memory(bench: Bench) -> None:
    register_node(bench, "NodeName=c0 RealMemory=9000000")


@case("slurmctld", r"[Ll]ow socket\*core\*thread count")
def low_cpus(bench: Bench) -> None:
    register_node(bench, "NodeName=c0 Sockets=8 CoresPerSocket=128")


@case("slurmctld", "Low TmpDisk|low tmp_disk")
def low_tmp_disk(bench: Bench) -> None:
    register_node(bench, "NodeName=c0 TmpDisk=900000000")


@case("slurmctld", "count reported lower than configured")
def low_gres_count(bench: Bench) -> None:
    bench.config["GresTypes"] = "gpu"
    bench.other_files["gres.conf"] = "Name=gpu File=/dev/zero\n"
    register_node(bench, "NodeName=c0 Gres=gpu:2")


@case("slurmctld", "CoreSpec differ", series="24.11")
def core_spec_differs(bench: Bench) -> None:
    geometry = bench.records[0]
    bench.records[0] = f"{geometry} CpuSpecList=0"
    bench.run_cluster()
    bench.records[0] = f"{geometry} CpuSpecList=1"
    bench.start_slurmctld()


@case("slurmctld", "not responding, setting DOWN")
def node_not_responding(bench: Bench) -> None:
    bench.config |= {"SlurmdTimeout": "6", "MessageTimeout": "2"}
    bench.run_cluster()
    bench.node.output("systemctl stop slurmd")
