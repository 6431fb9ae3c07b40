import os

import pytest

DROP_IN = "/etc/systemd/system/{}.service.d/fault.conf"
BAD_START = r"""ExecStart=
ExecStart=/bin/sh -c 'printf "fatal: caf\\351 \\377\\376 is closed\\n"; exit 1'"""


def override(fault, cluster, host, unit, settings):
    cluster[host].write(DROP_IN.format(unit), f"[Service]\n{settings}\n")
    reload = f"systemctl daemon-reload; systemctl reset-failed {unit}; systemctl restart {unit}"
    fault(host, f"{reload} || :", f"rm {DROP_IN.format(unit)}; {reload}")


def test_a_hung_scontrol(cluster, draft, fault, nothing_is_touched):
    cluster["ctl"].write("/usr/local/sbin/scontrol", "#!/bin/sh\nexec sleep 3600\n")
    fault("ctl", "chmod +x /usr/local/sbin/scontrol", "rm /usr/local/sbin/scontrol")
    draft.config["KillWait"] = 43
    assert draft.fail().missing("scontrol on ctl hangs") == []
    assert cluster["ctl"].run("pgrep -f 'sleep 360[0]'").stdout == ""


def test_frozen_daemons_are_replaced(cluster, site, witness):
    invocations = witness.invocations()
    cluster["ctl"].output("pkill -STOP -x slurmctld")
    cluster["c0"].output("pkill -STOP -x slurmd")
    assert site.deploy().missing("it does not answer") == []
    assert witness.started_since(invocations) == {("ctl", "slurmctld"), ("c0", "slurmd")}
    assert witness.run_on("c0") == ["c0"]


def test_a_node_cut_off_from_the_controller_fails_alone(cluster, site, witness, fault):
    route = f"ip route {{}} blackhole {cluster['ctl'].address}"
    fault("c1", f"systemctl stop slurmd; {route.format('add')}", f"{route.format('del')}; systemctl restart slurmd")
    play = site.fail()
    assert play.missing("slurmd on c1", "ctl") == []
    assert list(play.count("failed")) == ["c1"]


def test_a_skewed_clock(cluster, site, fault):
    cluster["c1"].output("apt-get update && apt-get install --yes libfaketime; systemctl stop slurmd")
    fault("c1", ":", "systemctl restart slurmd")
    library = cluster["c1"].output("ls /usr/lib/*/faketime/libfaketimeMT.so.1")
    override(fault, cluster, "c1", "munge", f"Environment=LD_PRELOAD={library} FAKETIME=+1h")
    play = site.fail()
    assert play.missing("c1", "cause.*clock") == []
    assert list(play.count("failed")) == ["c1"]


def test_bytes_that_are_not_utf8_in_a_log(cluster, site, fault):
    override(fault, cluster, "c1", "slurmd", BAD_START)
    assert site.fail().missing("slurmd on c1", "fatal: caf.* is closed") == []


def test_a_host_without_a_journal(cluster, site, fault):
    units = "systemd-journald.socket systemd-journald-dev-log.socket systemd-journald"
    wipe = "rm -rf /run/log/journal/* /var/log/journal/*"
    override(fault, cluster, "c1", "slurmd", "ExecStart=\nExecStart=/bin/false")
    fault("c1", f"systemctl mask --now {units}; {wipe}", f"systemctl unmask {units}; systemctl start {units}")
    assert site.fail().missing("slurmd on c1", "exit status 1", "keeps no log") == []


def test_a_huge_journal(cluster, site, fault):
    megabytes = 1000 if os.environ.get("SLURMWRIGHT_THOROUGH") else 30
    settings = "[Journal]\nStorage=persistent\nCompress=no\nSystemMaxUse=4G\nRateLimitBurst=0\n"
    cluster["c1"].write("/etc/systemd/journald.conf.d/huge.conf", settings)
    flood = f"head -c {megabytes * 3 // 4 + 1}M /dev/urandom | base64 -w 20000 | systemd-cat -t slurmd"
    fault("c1", f"systemctl restart systemd-journald; journalctl --flush; {flood}; journalctl --sync", ":")
    assert int(cluster["c1"].output("du -sm /var/log/journal").split()[0]) >= megabytes
    override(fault, cluster, "c1", "slurmd", BAD_START)
    assert site.fail().missing("fatal: caf.* is closed") == []


@pytest.mark.usefixtures("mended_on_failure")
@pytest.mark.parametrize("flags", [[], ["--limit=ctl"]], ids=["in the play", "outside it"])
def test_a_node_that_left_the_inventory_comes_back(site, draft, witness, flags):
    """No play reaches c1 in between, so its slurmd goes on."""
    site.deploy()
    draft.nodes.remove("c1")
    draft.deploy()
    assert witness.serving_nodes() == ["c0"]
    journal = witness.follow_journal("c1", "slurmd")

    site.deploy(*flags)

    assert "Failed with result" not in journal()
    assert witness.run_on("c0", "c1") == ["c0", "c1"]
    site.deploy()
    assert site.deploy().changed == 0
