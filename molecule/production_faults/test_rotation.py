import pytest

from lab import wait_until
from lab.logins import ROTATION_FILE

LOG = "/var/log/hpc/c0.log"
SITE_FILE = "/etc/logrotate.d/site"
SITE_RULE = "/var/log/hpc/*.log\n{\n  missingok\n}\n"


def rotates(host):
    """How many rules logrotate has for the log. It must find no fault with its files."""
    said = host.output("logrotate --debug /etc/logrotate.conf 2>&1")
    assert "error" not in said
    return said.count(f"considering log {LOG}")


@pytest.fixture(autouse=True)
def with_a_log(site):
    site.ensure(lambda it: it.config.update(SlurmdLogFile="/var/log/hpc/%h.log"))


def test_ours_gives_way_to_a_file_of_the_site_and_comes_back(cluster, site, draft):
    draft.vars["openhpc_files"] = {SITE_FILE: SITE_RULE}
    for declaration, has_ours in ((draft, False), (site, True)):
        declaration.deploy()
        assert (rotates(cluster["c0"]), cluster["c0"].run(f"test -e {ROTATION_FILE}").returncode == 0) == (1, has_ours)
        assert declaration.deploy().changed == 0


def test_it_can_be_switched_off(cluster, site, draft):
    draft.vars["openhpc_logrotate"] = "no"
    assert draft.deploy("--check").changed > 0
    assert rotates(cluster["c0"]) == 1
    draft.deploy()
    assert rotates(cluster["c0"]) == 0
    site.deploy()
    assert rotates(cluster["c0"]) == 1


def test_a_folder_that_has_become_insecure(cluster, site, fault):
    fault("c0", "chgrp adm /var/log/hpc; chmod 775 /var/log/hpc", "chmod 755 /var/log/hpc")
    site.deploy()
    cluster["c0"].output(f"rm -f {LOG}.*; logrotate --force {ROTATION_FILE}; test -s {LOG}.1")


def test_a_host_without_logrotate_is_named(cluster, site, fault):
    fault("c0", f"rm {ROTATION_FILE}; mv /usr/sbin/logrotate /root", "mv /root/logrotate /usr/sbin")
    assert site.deploy().missing("Nothing rotates /var/log/hpc/%h.log on c0") == []
    assert cluster["c0"].run(f"test -e {ROTATION_FILE}").returncode == 1


def test_a_takeover_adds_none_until_it_is_asked_for(cluster, site, draft):
    for host in cluster:
        host.output(f"rm -rf /var/lib/slurmwright {ROTATION_FILE}")
    site.deploy()
    assert (site.deploy().changed, rotates(cluster["c0"])) == (0, 0)
    site.vars["openhpc_logrotate"] = True
    site.deploy()
    assert rotates(cluster["c0"]) == 1


def test_the_logs_of_the_controller_and_of_slurmdbd(cluster, site):
    ctl = cluster["ctl"]
    ctl.output("systemctl start mariadb", "", 120)
    ctl.output("mariadb", "CREATE DATABASE slurm_acct_db; GRANT ALL ON *.* TO slurm@ctl IDENTIFIED BY 'secret';")
    ctl.output("mariadb", "GRANT ALL ON *.* TO slurm@localhost IDENTIFIED BY 'secret';")
    ctl.output("install -d -g slurm -m 775 /var/log/daemons")
    site.vars["openhpc_enable"]["database"] = "{{ inventory_hostname == 'ctl' }}"
    site.config["SlurmctldLogFile"] = "/var/log/daemons/slurmctld.log"
    site.vars |= {
        "openhpc_slurm_accounting_storage_type": "accounting_storage/slurmdbd",
        "openhpc_slurmdbd_mysql_host": "localhost",
        "openhpc_slurmdbd_mysql_password": "secret",
        "openhpc_slurmdbd_config": {"LogFile": "/var/log/daemons/slurmdbd.log"},
    }
    site.deploy()
    assert site.deploy().changed == 0
    ctl.output(f"logrotate --force {ROTATION_FILE}")
    for daemon in ("slurmctld", "slurmdbd"):
        log = f"/var/log/daemons/{daemon}.log"
        reopened = f"test -s {log}.1 && ls -l /proc/$(systemctl show --value -p MainPID {daemon})/fd | grep {log}$"
        wait_until(lambda: ctl.run(reopened).returncode == 0, f"{daemon} to open its new log")  # noqa: B023
