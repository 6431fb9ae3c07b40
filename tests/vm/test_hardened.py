"""One cluster's life on hardened hosts. Each test begins where the one before it ended."""

import base64
import json
import re

import pytest

from .questions import (
    MARK,
    denials,
    finish,
    inodes,
    invocations,
    job_state,
    labels,
    start_job,
    submit,
    unlike_the_policy,
)

# A package's folder, so that a slurmctld which comes before the mount finds a place where it can start afresh.
VOLUME = "/var/lib/slurm/slurmctld"
STATE = f"{VOLUME}/state"
SRUN_PORTS = "60001-60100"
PORTS = f"--add-port=6817-6818/tcp --add-port={SRUN_PORTS}/tcp"
WELL_DONE = ("COMPLETED 0", "ada")
# The policy gives it to no path, and lets everyone who needs these files read it.
CUSTOM = "staff_u:object_r:etc_runtime_t:s0"
FROM_PACKAGES = {
    "ctl": ["/etc/munge/munge.key"],
    "c1": ["/etc/munge/munge.key", "/etc/default/slurmd", "/etc/pam.d/sshd"],
}
FROM_THE_ROLE = {
    "ctl": ["/etc/slurm/slurm.conf", "/etc/slurm/cgroup.conf", "/etc/logrotate.d/slurmwright", "/opt/site/bin/prolog"],
    "c1": ["/opt/site/bin/prolog"],
}
# As in site.cil, with which a login is seen to work.
ADOPTION_RULES = [
    "allow sshd_t var_spool_t:file { getattr open read };",
    "allow sshd_t var_spool_t:dir read;",
    "allow sshd_t initrc_runtime_t:lnk_file read;",
    "allow sshd_t var_spool_t:sock_file write;",
    "allow sshd_t initrc_t:unix_stream_socket connectto;",
]
HOST_KEY = "/etc/ssh/ssh_host_ed25519_key"


def key_of(letter):
    return base64.b64encode(letter * 64).decode()


def prolog(text):
    return {"/opt/site/bin/prolog": f"#!/bin/sh\n{text}\n"}


def customise(guests, files):
    """Returns what tells whether those files are replaced."""
    for guest in guests:
        guest.output(f"chcon {CUSTOM} {' '.join(files[guest.name])}")
    return {guest.name: inodes(guest, files[guest.name]) for guest in guests}


def assert_replaced_with_their_labels(guests, before):
    for guest in guests:
        old = before[guest.name]
        assert set(inodes(guest, old).items()) & set(old.items()) == set()
        assert labels(guest, old) == dict.fromkeys(old, CUSTOM)


def assert_the_rest_is_as_the_policy_says(guests, *customised):
    for guest in guests:
        assert unlike_the_policy(guest) == {path for files in customised for path in files[guest.name]}
        assert denials(guest) == []


@pytest.fixture(scope="module", autouse=True)
def declared(admin):
    admin.vars |= {
        "openhpc_state_save_location": STATE,
        "openhpc_munge_key_b64": key_of(b"a"),
        "openhpc_pam_slurm_adopt": True,
        "openhpc_files": prolog("true"),
        "backup_file": f"{admin.folder}/hpc.tar.gz",
        "persist_hostkeys_state_dir": "/srv/hostkeys",
    }
    admin.config |= {
        "SrunPortRange": SRUN_PORTS,
        "PrologFlags": "Contain",
        "Prolog": "/opt/site/bin/prolog",
        "SlurmctldLogFile": "/var/log/hpc/slurmctld.log",
        "SlurmdLogFile": "/var/log/hpc/slurmd.log",
        "MinJobAge": 3600,
    }


@pytest.fixture(scope="module")
def packaged(guests):
    return customise(guests, FROM_PACKAGES)


def test_the_hosts_are_hardened(guests, ctl, c1):
    c1.output("""
        install -d -o slurm -g slurm -m 700 /srv/export
        restorecon -F /srv/export
        echo '/srv/export ctl(rw,root_squash,no_subtree_check)' >/etc/exports
        systemctl enable --now nfs-server
        firewall-cmd --add-service=nfs
        firewall-cmd --permanent --add-service=nfs""")
    # With nofail, as is usual where a server that is down must not hold up the boot.
    ctl.output(f"echo 'c1:/srv/export {VOLUME} nfs4 hard,nofail' >>/etc/fstab; systemctl daemon-reload")
    for guest in guests:
        assert guest.output(f"getenforce; firewall-cmd --state; touch {MARK}").split() == ["Enforcing", "running"]


def test_a_run_is_refused_while_the_share_is_not_mounted(admin, ctl, packaged):
    assert admin.fail().missing(f"Refused: {STATE} .* {VOLUME}, which is not mounted") == []
    assert ctl.run(f"systemctl is-active slurmctld; ls -A {VOLUME}").stdout == "inactive\n"
    ctl.output(f"mount {VOLUME}")
    assert ctl.output(f"findmnt -no FSTYPE {VOLUME}") == "nfs4"
    assert "Permission denied" in ctl.run(f"ls {VOLUME}").stderr


def test_a_closed_firewall_is_named_with_every_port_that_slurm_needs(admin):
    assert admin.fail().missing("a firewall blocks port 6817", "SlurmdPort.*6818", "SrunPortRange") == []


def test_logins_stay_open_while_the_policy_would_shut_every_user_out(admin, guests, c1):
    for guest in guests:
        guest.output(f"firewall-cmd {PORTS}; firewall-cmd --permanent {PORTS}")
    c1.output("setsebool sshd_adopts off")
    result = admin.fail()
    c1.output("setsebool sshd_adopts on")
    assert result.missing("SELinux keeps sshd", *(re.escape(rule) for rule in ADOPTION_RULES)) == []
    assert "pam_slurm_adopt" not in c1.output("cat /etc/pam.d/sshd")


def test_with_the_ports_open_a_users_job_runs(admin, ctl, c1):
    assert "WARNING" not in admin.succeed().messages  # as of a login that cannot be tried
    assert finish(ctl, c1, submit(ctl)) == WELL_DONE
    assert c1.output("stat -c %U /srv/export/state/job_state") == "slurm"


def test_the_deploy_keeps_labels_and_gives_the_policys(guests, packaged):
    assert_replaced_with_their_labels(guests, packaged)
    assert_the_rest_is_as_the_policy_says(guests, FROM_PACKAGES)


def test_a_rerun_changes_nothing(admin, guests):
    before = invocations(guests)
    assert admin.succeed().changed == 0
    assert invocations(guests) == before


def test_ports_that_close_later_are_named(admin, ctl, c1):
    ctl.output(f"firewall-cmd --remove-port={SRUN_PORTS}/tcp")
    c1.output("firewall-cmd --remove-port=6817-6818/tcp")
    result = admin.fail()
    ctl.output(f"firewall-cmd {PORTS}")
    c1.output(f"firewall-cmd {PORTS}")
    assert result.missing("a firewall blocks port 6818", f"a firewall blocks .*SrunPortRange={SRUN_PORTS}") == []


@pytest.fixture(scope="module")
def job(ctl, c1):
    return start_job(ctl, c1)


def test_a_login_is_adopted_into_the_job(c1, request):
    assert "no active jobs" in c1.run("true", user="ada").stderr
    job = request.getfixturevalue("job")
    assert f"/job_{job}/step_extern/" in c1.output("cat /proc/self/cgroup", user="ada")


def test_a_change_under_a_job_is_rehearsed_and_keeps_labels(admin, guests, ctl, job):
    before = customise(guests, FROM_THE_ROLE)
    admin.config |= {"SlurmctldLogFile": "/var/log/hpc/controller.log", "KillWait": 41}
    admin.vars |= {"openhpc_cgroup_config": {"AllowedSwapSpace": 11}, "openhpc_files": prolog(": changed")}
    ctl.output("auditctl -a always,exit -F arch=b64 -S unshare -F success=1 -k sandbox")
    assert "WARNING" not in admin.succeed().messages
    # The flags of CLONE_NEWPID, and of CLONE_NEWNET, CLONE_NEWIPC and CLONE_NEWNS.
    calls = ctl.output("grep 'key=.sandbox' /var/log/audit/audit.log | grep slurmwright")
    assert (" a0=20000000 " in calls, " a0=48020000 " in calls) == (True, True)
    assert ctl.output("scontrol show config | grep ^KillWait").split()[2] == "41"
    assert job_state(ctl, job) == "RUNNING 0"
    assert_replaced_with_their_labels(guests, before)


def test_the_rehearsal_refuses_an_edit_that_would_kill_the_job(admin, ctl, job):
    before = inodes(ctl, FROM_THE_ROLE["ctl"])
    renamed = {"openhpc_partitions": [{"name": "other", "nodegroups": ["compute"]}]}
    assert admin.fail("-e", json.dumps(renamed)).missing("Refused", f"rehearsal: .*JobId={job}") == []
    assert (inodes(ctl, FROM_THE_ROLE["ctl"]), job_state(ctl, job)) == (before, "RUNNING 0")


def test_the_job_ends_well(ctl, c1, job):
    assert finish(ctl, c1, job) == WELL_DONE


def test_a_rollback_keeps_labels(admin, guests, ctl):
    before = customise(guests, {"ctl": ["/etc/slurm/slurm.conf", *prolog("")], "c1": [*prolog("")]})
    bad = {"openhpc_files": prolog("exit 1"), "openhpc_config": admin.config | {"KillWait": 42}}
    assert admin.fail("-e", json.dumps(bad)).missing("(?i)rolled back") == []
    assert ctl.output("scontrol show config | grep ^KillWait").split()[2] == "41"
    assert ctl.output("sinfo -h -o %T") == "idle"
    assert_replaced_with_their_labels(guests, before)


@pytest.fixture(scope="module")
def held(ctl):
    return submit(ctl, "--hold")


def test_a_backup_of_the_share_and_its_restore_bring_the_queue_back(admin, ctl, held):
    admin.succeed(playbook="backup")
    ctl.output(f"scancel {held}; echo '# an edit' >>/etc/slurm/slurm.conf")
    before = customise([ctl], {"ctl": ["/etc/slurm/slurm.conf"]})
    admin.succeed("-e", "restore_overwrite=true", playbook="restore")
    assert job_state(ctl, held) == "PENDING 0"
    assert_replaced_with_their_labels([ctl], before)


def test_all_of_that_gave_the_policys_labels_and_no_denial(guests):
    assert_the_rest_is_as_the_policy_says(guests, FROM_PACKAGES, FROM_THE_ROLE)


def presented_key(guest):
    return guest.run("ssh-keyscan -T 60 -t ed25519 localhost | grep -v ^# | cut -d' ' -f3").stdout.strip()


def replace_host_key(guest, label):
    guest.output(f"rm {HOST_KEY}*; ssh-keygen -q -t ed25519 -N '' -f {HOST_KEY}; chcon {label} {HOST_KEY}*")


def test_host_keys_come_back_with_their_labels(admin, c1):
    custom = "staff_u:object_r:sshd_key_t:s0"
    first = presented_key(c1)
    admin.succeed(role="persist_hostkeys")
    replace_host_key(c1, custom)
    c1.output("rm /etc/ssh/ssh_host_ecdsa_key*; systemctl restart ssh")
    assert presented_key(c1) != first
    admin.succeed(role="persist_hostkeys")
    assert presented_key(c1) == first
    assert labels(c1, [HOST_KEY]) == {HOST_KEY: custom}
    assert c1.output("restorecon -nvF /etc/ssh/ssh_host_ecdsa_key*") == ""


def test_sshd_is_not_restarted_on_a_key_that_it_may_not_read(admin, c1):
    replace_host_key(c1, "-t user_home_t")
    before = invocations([c1])
    result = admin.play(role="persist_hostkeys")
    after = invocations([c1])
    c1.output(f"restorecon -F {HOST_KEY}*")
    assert result.missing("Refused: sshd", "SELinux .*user_home_t", f"restorecon -v {HOST_KEY}") == []
    assert after == before
    admin.succeed(role="persist_hostkeys")


def test_a_daemon_that_the_policy_stops_is_diagnosed(admin, c1):
    c1.output("systemctl stop munge; chcon -t stray_t /etc/munge/munge.key")
    result = admin.fail()
    c1.output("restorecon -v /etc/munge/munge.key")
    assert result.missing("cause +SELinux .*munge.key.*stray_t", "restorecon -Rv /etc/munge/munge.key") == []
    admin.succeed()


def test_after_a_reboot_slurmctld_waits_for_a_late_share_and_loses_no_job(admin, ctl, c1):
    running, queued = start_job(ctl, c1), submit(ctl)
    # The server is slow to answer: each request waits until the rule is gone.
    late = "--add-rich-rule='rule priority=-1 service name=nfs drop'"
    c1.output(f"firewall-cmd {late}")
    ctl.reboot()
    ctl.wait_for("systemctl is-active munge", "munged")
    ctl.wait_for("systemctl is-active slurmctld || systemctl list-jobs | grep 'slurmctld.service.*waiting'", "systemd")
    c1.output(f"firewall-cmd {late.replace('--add', '--remove')}")
    ctl.wait_until_booted()
    mounted, started = map(
        int,
        ctl.output(f"""
        systemctl show -P ActiveEnterTimestampMonotonic {VOLUME}
        systemctl show -P ExecMainStartTimestampMonotonic slurmctld""").split(),
    )
    assert 0 < mounted < started
    assert (job_state(ctl, running), job_state(ctl, queued)) == ("RUNNING 0", "PENDING 0")
    # Until slurmctld has heard from the node again, srun says that it has to wait.
    ctl.wait_for("sinfo -h -n c1 -o %T | grep -xE 'allocated|mixed'", "c1 to answer")
    assert (finish(ctl, c1, running), finish(ctl, c1, queued)) == (WELL_DONE, WELL_DONE)
    assert admin.succeed().changed == 0


def test_the_state_moves_to_a_local_folder_with_the_policys_label(admin, ctl, held):
    admin.vars["openhpc_state_save_location"] = "/var/spool/slurmctld"
    admin.succeed()
    assert job_state(ctl, held) == "PENDING 0"
    assert ctl.output("restorecon -nvRF /var/spool/slurmctld") == ""
    assert VOLUME not in ctl.output("systemctl show -P RequiresMountsFor slurmctld")


def test_maintain_reboots_the_node_and_it_returns(admin, ctl, c1, held):
    tasks = admin.folder / "patch.yml"
    tasks.write_text(json.dumps([{"ansible.builtin.command": "touch /root/patched"}]))
    before = c1.boot_id()
    admin.succeed("-e", f"maintain_tasks={tasks}", "-e", "maintain_reboot=true", playbook="maintain")
    assert c1.boot_id() != before
    assert c1.output("ls /root/patched; getenforce; firewall-cmd --state").split()[1:] == ["Enforcing", "running"]
    ctl.output(f"scontrol release {held}")
    assert finish(ctl, c1, held) == WELL_DONE
    assert admin.succeed().changed == 0
