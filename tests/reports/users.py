"""The daemons run, but a user, or the host that a user submits from, is left out."""

from .case import Trial, case

WITH_LOGIN = ("ctl", "c0", "login")


@case("https://github.com/SergioMEV/slurm-for-dummies/issues/16", r"\bc0\b", r"\buid\b|user id", "slurm")
def slurm_uid_differs(trial: Trial) -> None:
    """The user slurm has another number on a node than on the controller."""
    trial["c0"].output("usermod --uid 1002 slurm")


@case("https://github.com/marbl/canu/issues/597", "default", "partition", may_be_intended=True)
def no_default_partition(trial: Trial) -> None:
    """No partition is the default, so a job that names none is turned away."""
    trial.site.vars["openhpc_partitions"] = [{"name": "compute", "default": "NO"}]


@case(
    "https://github.com/elasticluster/elasticluster/issues/553",
    "AccountingStorageEnforce|association",
    may_be_intended=True,
)
def user_without_association(trial: Trial) -> None:
    """Associations are enforced on a new cluster, and no user has one."""
    trial.declare_accounting()
    trial.site.config["AccountingStorageEnforce"] = "associations"


@case(
    "https://github.com/stackhpc/ansible-role-openhpc/issues/13",
    r"\blogin\b",
    "nodegroup|login_only_nodes|NodeName",
    hosts=WITH_LOGIN,
    origin="login",
)
def login_host_is_no_node(trial: Trial) -> None:
    """A login host is told to run slurmd, and slurm.conf has no line for it."""
    trial.site.groups["front"] = ["login"]


@case(
    "https://github.com/ULHPC/puppet-slurm/issues/7",
    r"\blogin\b",
    r"slurm\.conf|login_only_nodes|sackd|configuration source",
    hosts=WITH_LOGIN,
    origin="login",
)
def login_host_without_daemon(trial: Trial) -> None:
    """A login host takes part with no Slurm daemon, so its commands have nowhere to get their configuration."""
    trial.site.groups["front"] = ["login"]
    trial.site.vars["openhpc_enable"]["batch"] = "{{ 'hpc_compute' in group_names }}"
