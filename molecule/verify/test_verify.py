import json

from lab import wait_until

BOTH = ["c0,ctl"]
SITE_MPI = "module load netpipe && srun --mpi=pmix $PINGPONG"


def queue(cluster):
    return cluster["ctl"].output("squeue -ah -o %A").split()


def jobs_so_far(cluster):
    return cluster["ctl"].output("squeue -ah -t all -o %A").split()


def send_bad_credentials(c0):
    """Until the units knock and other are stopped. slurmd logs only to its file."""
    count = "grep -c 'Munge decode failed' /var/log/slurmd-c0.log"
    before = int(c0.run(count).stdout)
    c0.output("systemctl reset-failed")
    c0.output("head -c 128 /dev/urandom >/run/other.key && chmod 600 /run/other.key")
    c0.output(
        "systemd-run --unit=other munged -F --force --key-file=/run/other.key -S /run/other --pid-file=/run/o.pid"
    )
    c0.output("(cat /run/slurm/conf/slurm.conf; echo AuthInfo=socket=/run/other) >/run/other.conf")
    c0.output(
        "systemd-run --unit=knock -E SLURM_CONF=/run/other.conf sh -c 'while :; do scontrol show slurmd; sleep 1; done'"
    )
    wait_until(lambda: int(c0.run(count).stdout) > before, "slurmd to refuse a credential")


def lose_c0(cluster):
    cluster["c0"].output("systemctl stop ssh")
    cluster["c0"].hang_up()
    wait_until(lambda: cluster["c0"].run("ss -Hltn sport 22").stdout == "", "sshd to stop")


def test_snapshot_records_what_the_hosts_say_and_a_rerun_changes_nothing(cluster, site, record, snapshot):
    assert snapshot.changed == 1
    text = record.read_text()
    saved = json.loads(text)
    facts = {(fact["topic"], host): fact["values"] for fact in saved["facts"] for host in fact["hosts"] or [None]}
    presented = cluster["ctl"].output("ssh-keyscan c0 2>/dev/null | ssh-keygen -lf -").split()[1]
    assert facts["host keys", "c0"] == [f"ED25519 {presented}"]
    assert facts["slurm version", "c0"] == [cluster["c0"].output("slurmd -V").split()[1]]
    assert {"solver/1.0", "netpipe/3.7"} <= set(facts["modules", "c0"])
    assert facts["command who", "c0"] == ["alice", cluster["c0"].output("cat /etc/debian_version")]
    assert facts["job solver", None] == ["alice", "alice"]
    earlier = cluster["ctl"].output("sacct -nXP --name=earlier -o JobID").split()
    assert [str(job["id"]) for job in saved["jobs"]] == earlier

    assert site.deploy(playbook="slurmwright.hpc.snapshot").changed == 0
    assert [file.read_text() for file in record.parent.iterdir()] == [text]


def test_a_healthy_cluster_passes_every_check(cluster, verify, nothing_is_touched):
    report = verify("-vvv", verify_strict=True)
    assert (report.play.rc, report.data["result"]) == (0, "passed"), report
    assert report.checks("changed") == set()
    assert report.hosts("passed", "jobs") == report.hosts("passed", "mpi", r"latency \d.* us, bandwidth \d") == BOTH
    assert len(report.hosts("passed", "urls")) == 3
    assert report.checks("passed") >= {"accounting", "history", "binaries", "logs", "nodes", "command solver"}
    assert "hunter22" not in report.play.output + report.markdown + cluster["ctl"].output("journalctl")
    assert queue(cluster) == []
    ours = cluster["ctl"].output("sacct -anXP -u alice -o Partition")
    assert set(ours.split()) == {"compute"}, "a job in the default partition could preempt"


def test_a_busy_node_is_left_alone_and_is_no_pass(cluster, witness, verify):
    job = witness.start_job("-w c0 -p compute")
    report = verify(verify_record="")
    assert (report.play.rc, report.data["result"]) == (0, "incomplete"), report
    assert (report.hosts("passed", "jobs"), report.hosts("not run", "jobs", "busy")) == (["ctl"], ["c0"])
    assert report.checks("not run") == {"jobs", "mpi", "job solver", "history"}
    assert (queue(cluster), witness.job_state(job)) == ([job], "RUNNING")
    witness.cancel_all_jobs()


def test_bad_input_and_a_later_record_are_refused_before_any_job(cluster, draft, record, tmp_path):
    before = jobs_so_far(cluster)
    later = tmp_path / "later.json"
    later.write_text(json.dumps(json.loads(record.read_text()) | {"format": 2}))
    draft.vars["verify_record"] = str(later)
    assert not draft.fail(playbook="slurmwright.hpc.verify").missing("verify_record .*later.json.*has format 2")
    draft.vars |= {"verify_log_patterns": "(", "verify_binaries": ["solver"]}
    assert not draft.fail(playbook="slurmwright.hpc.verify").missing("verify_log_patterns", r"verify_binaries\[0\]")
    assert set(jobs_so_far(cluster)) <= set(before)


def test_check_mode_runs_no_job_and_the_controllers_variables_decide(cluster, draft, tmp_path):
    before = jobs_so_far(cluster)
    draft.vars["verify_report"] = str(tmp_path / "report")
    draft.host_vars["ctl"] = {"verify_urls": "http://{{ inventory_hostname }}:8080/own"}
    play = draft.deploy("--check", "--limit=c0", playbook="slurmwright.hpc.verify")
    assert not play.missing("not run +jobs", "passed +urls.*ctl:8080/own", "not run +host +ctl")
    assert set(jobs_so_far(cluster)) <= set(before)
    assert list(tmp_path.iterdir()) == []


def test_differences_are_only_reported_and_a_reservation_is_used(cluster, verify):
    cluster["c0"].output(
        """sed -i 's/^PRETTY_NAME=.*/PRETTY_NAME="Next | OS"/' /usr/lib/os-release
        echo 99 >/etc/debian_version
        echo deb http://me:hunter22@mirror.invalid/hpc next main >/etc/apt/sources.list.d/hpc.list
        cp /opt/modules/solver/1.0.lua /opt/modules/solver/2.0.lua
        mount -o remount,ro /scratch
        rm /etc/ssh/ssh_host_ed25519_key && ssh-keygen -q -t ed25519 -N '' -f /tmp/key
        mv /tmp/key /etc/ssh/ssh_host_ed25519_key"""
    )
    cluster["ctl"].output("scontrol update PartitionName=urgent MaxTime=5")
    cluster["ctl"].output(
        "scontrol create reservation Reservation=upgrade Start=now Duration=60 Nodes=ALL Users=alice Flags=maint"
    )
    report = verify(verify_mpi_command=SITE_MPI, verify_reservation="upgrade")
    cluster["ctl"].output("scontrol delete Reservation=upgrade")
    assert (report.play.rc, report.data["result"]) == (0, "passed"), report
    on_c0 = {"os": "-> Next", "command who": "-> 99", "repositories": "new: deb http://mirror.invalid/hpc next main"}
    on_c0 |= {"modules": "^new: solver/2.0$", "mounts": "read-only", "host keys": "another ED25519"}
    assert report.checks("changed") == {*on_c0, "partition urgent"}
    for check, detail in on_c0.items():
        assert (report.hosts("changed", check, detail), report.hosts("passed", check)) == (["c0"], ["ctl"]), check
    assert report.hosts("passed", "mpi") == BOTH
    assert r"-> Next \| OS |" in report.markdown
    assert not report.play.missing(r"changed +os +c0 +Debian .* -> Next \| OS")


def test_checks_fail_while_jobs_still_run(cluster, verify):
    ctl, c0 = cluster["ctl"], cluster["c0"]
    (cluster.shared / "apps/lib/libolder.so.6").unlink()
    ctl.output(
        """touch /run/portal-broken
        mariadb slurm_acct_db -e 'DELETE FROM hpc_job_table ORDER BY id_job LIMIT 1'
        printf 'Lustre: \\377\\376 client was EVICTED\\n' | systemd-cat -t lnet
        echo 'lustre evicted on purpose' | systemd-cat -t drill
        journalctl --sync"""
    )
    # Without its TCP transport, Open MPI cannot join two hosts.
    c0.write("/etc/profile.d/zz.sh", "export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self\n")
    c0.output("umount /scratch; cp /etc/passwd /dev/full 2>&1 | systemd-cat -t cp; journalctl --sync")
    send_bad_credentials(c0)

    urls = ["http://ctl:8080/", {"url": "http://ctl:8080/text", "contains": "Welcome"}, "http://c0:8080/"]
    report = verify(verify_urls=urls, verify_log_ignore="^drill:", verify_mpi_command=SITE_MPI)
    c0.output("systemctl stop knock other; rm /etc/profile.d/zz.sh")
    assert report.play.rc == 2, report
    failing = {"binaries", "command solver", "job solver", "mpi", "history", "urls", "logs", "mounts answer"}
    assert report.checks("failed") == failing, report
    assert report.hosts("failed", "binaries", "solver lacks libolder.so.6") == BOTH
    assert report.hosts("failed", "history", r"lost 1 of 2 recorded jobs: 7300\d\d$")
    assert report.hosts("failed", "mounts answer", "/scratch is not mounted") == ["c0"]
    assert report.hosts("failed", "logs", r"matches lustre\.\*evicted") == ["ctl"]
    assert report.hosts("failed", "logs", "cp: a disk is full") == ["c0"]
    assert report.hosts("failed", "logs", "slurmd: two hosts hold different munge keys") == ["c0"], report
    assert "client was EVICTED" in report.markdown
    assert "on purpose" not in report.markdown
    for detail in ("status 503", 'without the text "Welcome"', "Connection refused"):
        assert report.hosts("failed", "urls", detail), detail
    assert report.hosts("passed", "jobs") == BOTH
    assert queue(cluster) == []


def test_what_hangs_is_ended_and_leaves_no_job(cluster, verify):
    ctl = cluster["ctl"]
    send_bad_credentials(cluster["c0"])
    cluster["c0"].output("systemctl stop knock other")
    # slurmdbd still answers, and stores no further job.
    refuse = "SIGNAL SQLSTATE '45000'"
    ctl.output("mariadb slurm_acct_db", f"CREATE TRIGGER full BEFORE INSERT ON hpc_job_table FOR EACH ROW {refuse}")
    hanging = {"verify_commands": "sleep 777", "verify_mpi_command": "srun sleep 777", "verify_jobs": []}
    report = verify(verify_timeout=6, verify_urls=[], **hanging)
    ctl.output("mariadb slurm_acct_db", "DROP TRIGGER full")
    assert report.hosts("failed", "accounting", "did not reach accounting"), report
    assert report.hosts("failed", "mpi", "within 6 s") == report.hosts("failed", "command sleep 777", "6 s") == BOTH
    assert report.hosts("noted", "logs", "slurmd, but not since verify began: two hosts") == ["c0"]
    assert queue(cluster) == []
    assert [host.name for host in cluster if host.run("pgrep -fx 'sleep 777'").stdout] == []


def test_a_node_that_runs_no_job_fails_alone(cluster, witness, verify):
    cluster["ctl"].output("systemctl stop slurmdbd; touch /run/epilog-broken")
    cluster["c0"].output("userdel --force alice; chmod 700 /usr/bin/srun")
    cluster["c0"].output("cd /usr/sbin && cp slurmd new && mv new $(readlink -f slurmd)")
    report = verify()
    assert report.hosts("failed", "jobs", "FAILED") == ["c0"], report
    assert report.hosts("passed", "jobs") == ["ctl"]
    assert report.hosts("failed", "nodes", "Epilog error") == ["ctl"], report
    assert witness.reason("ctl") == "Epilog error"
    assert report.hosts("failed", "daemons", "slurmdbd is enabled, but does not run") == ["ctl"]
    assert report.hosts("failed", "daemons", "slurmd runs a program that has since been replaced") == ["c0"]
    assert report.hosts("failed", "history", "sacct")
    assert report.hosts("failed", "accounting", "sacct")
    assert report.hosts("not run", "modules", "alice") == ["c0"]
    assert report.hosts("not run", "mpi")
    assert queue(cluster) == []


def test_a_silent_controller_and_a_lost_host_are_no_pass(cluster, site, record, verify):
    before = record.read_text()
    cluster["ctl"].output("systemctl stop slurmctld")
    lose_c0(cluster)
    report = verify()
    assert report.hosts("failed", "controller", "it is not running"), report
    assert report.hosts("failed", "host") == report.hosts("not run", "host") == ["c0"]
    assert report.checks("not run") >= {"jobs", "mpi", "nodes", "accounting", "history"}
    assert [row for row in report.data["checks"] if row["result"] == "passed" and "c0" in row["hosts"]] == []
    assert not site.fail(playbook="slurmwright.hpc.snapshot").missing("No record was saved")
    assert record.read_text() == before


def test_a_lost_controller_still_gets_a_report(cluster, verify):
    lose_c0(cluster)
    report = verify(openhpc_slurm_control_host="c0")
    assert report.play.rc == 2, report
    assert report.hosts("failed", "host") == ["c0"]
    assert len(report.hosts("not run", "urls")) == 3
    assert report.hosts("passed", "os") == ["ctl"]
