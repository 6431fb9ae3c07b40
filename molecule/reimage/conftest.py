"""A site that keeps its state, host keys and database on volumes, and runs the release archive."""

import subprocess
import tarfile
from pathlib import Path

import pytest

from lab import CHECKOUT, Cluster, Site

PERSIST = {"ansible.builtin.import_role": {"name": "slurmwright.hpc.persist_hostkeys"}}
RUNTIME = {"ansible.builtin.import_role": {"name": "slurmwright.hpc.openhpc", "tasks_from": "runtime.yml"}}


@pytest.fixture(scope="session")
def collections(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The program that is built for this machine needs a newer glibc than Debian 11 has."""
    folder = tmp_path_factory.mktemp("collections")
    subprocess.run([CHECKOUT / "scripts/package", "--skip", "aarch64", "--output", folder], check=True)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        archive.extractall(folder / "ansible_collections/slurmwright/hpc", filter="data")
    return folder


@pytest.fixture(scope="session")
def site(cluster: Cluster, collections: Path) -> Site:
    site = Site(cluster, ["c0", "c1"])
    site.environment = {"ANSIBLE_COLLECTIONS_PATH": str(collections), "ANSIBLE_NOCOLOR": "1"}
    site.tasks = [PERSIST, RUNTIME]
    site.vars["openhpc_enable"]["database"] = "{{ 'control' in group_names }}"
    site.vars |= {
        "openhpc_state_save_location": "/var/lib/state/slurm",
        "openhpc_slurm_accounting_storage_type": "accounting_storage/slurmdbd",
        "openhpc_slurm_accounting_storage_backup_cmd": "mysqldump slurm_acct_db | gzip >/srv/shared/dump-$$.sql.gz",
        "openhpc_slurmdbd_host": "ctl",
        "openhpc_slurmdbd_mysql_host": "localhost",
        "openhpc_slurmdbd_mysql_password": "correct-horse-battery",
        "persist_hostkeys_state_dir": "/var/lib/state/hostkeys",
        "verify_record": str(cluster.folder / "snapshot.json"),
        "verify_report": str(cluster.folder / "report"),
        "verify_binaries": ["/srv/shared/old-NPopenmpi"],
        "verify_strict": True,
    }
    return site


@pytest.fixture
def slurm_only(draft: Site) -> Site:
    """For a play that is to fail, and need not restore the host keys first."""
    draft.tasks = [RUNTIME]
    return draft
