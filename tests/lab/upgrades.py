"""A cluster with accounting and jobs on one real release of Slurm, whose hosts are offered the packages of a later."""

import gzip
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from .cluster import Cluster
from .declaration import RUNTIME, Site
from .packages import download, offer
from .system import wait_until
from .witness import Witness

PLAYBOOK = "slurmwright.hpc.upgrade"
PASSWORD = "only-for-tests"
PACKAGES = ("slurmctld", "slurmd", "slurmdbd", "slurm-client", "slurm-wlm-basic-plugins")
# By the hosts' suite: the suites whose Slurm they start with and end with, and those releases.
STEPS = {"bookworm": ("bullseye", "bookworm", "20.11", "22.05"), "trixie": ("trixie", "forky", "24.11", "26.05")}
# Its step starts only after the upgrade, and so has the old slurmstepd's job talk to the new daemons.
JOB = "until [ -e /srv/shared/finish ]; do sleep 0.2; done; srun true"


class OldCluster:
    def __init__(self, cluster: Cluster, nodes: Sequence[str], database: str = "ctl") -> None:
        self.cluster, self.database, self.witness = cluster, cluster[database], Witness(cluster)
        self.old_suite, self.new_suite, self.old, self.new = STEPS[cluster.image.suite]
        self.packages = [*PACKAGES, "slurm-wlm-mysql-plugin", *([] if cluster.image.is_before_trixie else ["sackd"])]
        self.jobs: dict[str, str] = {}
        self.site = Site(cluster, nodes)
        self.site.tasks = [RUNTIME]
        self.site.groups["database"] = [database]
        self.site.vars["openhpc_enable"] |= {
            "database": "{{ 'database' in group_names }}",
            "batch": "{{ 'hpc_compute' in group_names }}",
        }
        self.site.vars |= {
            "openhpc_state_save_location": "/srv/shared/state",
            "openhpc_slurm_accounting_storage_type": "accounting_storage/slurmdbd",
            "openhpc_slurmdbd_host": database,
            "openhpc_slurmdbd_mysql_host": "localhost",
            "openhpc_slurmdbd_mysql_password": PASSWORD,
        }

    def add_backup_controller(self, host: str) -> None:
        self.site.groups["control"].append(host)
        self.site.vars["openhpc_slurm_backup_control_hosts"] = [host]
        if self.old == "20.11":  # its slurmd can be told of only one controller
            self.site.vars["openhpc_configless"] = False

    def start(self) -> None:
        """Leaves a job that has ended, one that is held, and one that runs on c0."""
        if self.old_suite != self.cluster.image.suite:
            self.install_older_slurm()
        self.database.output("systemctl start mariadb", timeout=120)
        grant = f"grant all on slurm_acct_db.* to slurm@localhost identified by '{PASSWORD}'"
        self.database.output("mariadb", f"create database slurm_acct_db; {grant}")
        self.site.deploy("--extra-vars=openhpc_proof_job=false")
        self.jobs = {
            "ended": self.witness.submit(script="true"),
            "held": self.witness.submit("--hold", "true"),
            "running": self.witness.start_job("-w c0", JOB),
        }
        wait_until(lambda: self.accounted().get(self.jobs["ended"]) == "COMPLETED", "the job to reach accounting")
        offer(self.cluster, download(self.cluster.image, self.packages, self.new_suite))

    def install_older_slurm(self) -> None:
        if not (self.cluster.shared / "older").exists():
            packages = PACKAGES if self.cluster.image.is_before_trixie else self.packages
            offer(self.cluster, download(self.cluster.image, packages, self.old_suite), "older")
        apt = "DEBIAN_FRONTEND=noninteractive SYSTEMD_OFFLINE=1 apt-get --yes --allow-downgrades"
        script = f"{apt} install --no-install-recommends /srv/shared/older/*.deb && systemctl daemon-reload"
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda host: host.output(script, timeout=600), self.cluster))

    def installed(self) -> dict[str, str]:
        """The release of each host's commands."""
        return {host.name: host.output("scontrol --version").split()[-1][:5] for host in self.cluster}

    def running(self) -> set[str]:
        """The releases that slurmdbd, the primary slurmctld and each node say that they run."""
        said = self.witness.controller.output("sacctmgr show config; scontrol show config; scontrol show nodes")
        return set(re.findall(r"(?:SLURM(?:DBD)?_VERSION *= | Version=)(\d\d\.\d\d)", said))

    def accounted(self) -> dict[str, str]:
        lines = self.witness.controller.run("sacct -nXP -o JobID,State -S now-1days").stdout.splitlines()
        return dict(line.split("|") for line in lines)

    def schema(self) -> int:
        return int(self.database.output("mariadb -N slurm_acct_db", "select version from convert_version_table"))

    def dumps(self) -> list[str]:
        """The text of each backup of the database, oldest first."""
        folder = self.database.root / "var/lib/slurmwright/backups"
        return [gzip.decompress(file.read_bytes()).decode() for file in sorted(folder.glob("*database.sql.gz"))]

    def assert_upgraded_with_every_job(self) -> None:
        assert set(self.installed().values()) == self.running() == {self.new}
        assert self.witness.serving_nodes() == sorted(self.site.nodes)
        assert [self.witness.job_state(self.jobs[name]) for name in ("running", "held")] == ["RUNNING", "PENDING"]
        (self.cluster.shared / "finish").touch()
        self.witness.controller.output(f"scontrol release {self.jobs['held']}")
        wait_until(lambda: {self.accounted().get(job) for job in self.jobs.values()} == {"COMPLETED"}, "all jobs")
