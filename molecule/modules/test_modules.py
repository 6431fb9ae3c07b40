from lab import wait_until

SLURM_CONF = "/etc/slurm/slurm.conf"


def insist(*conditions):
    return {"ansible.builtin.assert": {"that": conditions}}


def test_the_cluster_runs_a_job(cluster, witness):
    assert witness.run_on("c0") == ["c0"]
    for host in cluster:
        assert host.output("cat /etc/munge/munge.key") == "a key for tests, long enough for munge to take it"
        assert host.output("stat -c %U:%a /etc/munge/munge.key") in ("munge:400", "munge:600")


def test_slurm_info_agrees_with_slurm(cluster, site, job):
    node = cluster["c0"]
    version = node.output("slurmd -V").split()[-1]
    memory = node.output(r"slurmd -C | grep -oP 'RealMemory=\K\d+'")
    facts = insist(f"seen.version == '{version}'", f"seen.hardware.memory_mb == {memory}", "seen.runs_jobs")
    daemons = insist("seen.daemons.slurmd.answers", "not seen.daemons.slurmctld.running")
    assert site.deploy("--limit=c0", tasks=[{"slurm_info": None, "register": "seen"}, facts, daemons]).changed == 0


def test_slurm_plan_plans_and_touches_nothing(site, nothing_is_touched):
    declaration = {
        "cluster_name": "hpc",
        "control_host": "ctl",
        "groups": site.groups,
        "nodegroups": [{"name": "compute"}],
        "config": site.config | {"StateSaveLocation": "/var/lib/slurm/slurmctld", "KillWait": 60},
        "cgroup_config": site.vars["openhpc_cgroup_config"],
    }
    verdict = insist("planned.changes", "planned.plan is search('KillWait')", "planned.plan is search('reconfigure')")
    site.deploy("--limit=ctl", tasks=[{"slurm_plan": declaration, "register": "planned"}, verdict])


def test_slurm_conf_refuses_text_that_slurm_rejects(cluster, site, nothing_is_touched):
    text = cluster["ctl"].output(f"cat {SLURM_CONF}") + "\nKilWait=47\n"
    play = site.fail("--limit=ctl", tasks=[{"slurm_conf": {"dest": SLURM_CONF, "content": text}}])
    assert play.missing("KilWait", "KillWait") == []


def test_slurm_conf_takes_the_options_of_template(cluster, site):
    options = {"dest": "/tmp/slurm.conf", "backup": True, "owner": "slurm", "group": "adm", "mode": "0640"}
    old = cluster["ctl"].output(f"tee /tmp/slurm.conf <{SLURM_CONF}")
    task = {"slurm_conf": options | {"content": f"{old}\nKillWait=51\n"}}
    assert site.deploy("--limit=ctl", tasks=[task, task]).changed == 1
    assert cluster["ctl"].output("stat -c '%U:%G %a' /tmp/slurm.conf") == "slurm:adm 640"
    assert cluster["ctl"].output("cat /tmp/slurm.conf.*~") == old


def test_slurm_conf_refuses_a_plugin_that_this_slurm_lacks(cluster, site):
    plugin = "select/nonesuch" if cluster.image.is_before_trixie else "select/cons_res"
    text = f"ClusterName=a\nSlurmctldHost=b\nNodeName=c\nPartitionName=p\nSelectType={plugin}\n"
    task = {"slurm_conf": {"dest": "/tmp/new.conf", "content": text}}
    assert site.fail("--limit=c0", tasks=[task]).missing(f"no plugin {plugin}") == []
    assert cluster["c0"].run("test -e /tmp/new.conf").returncode != 0


def test_slurm_service_makes_the_text_of_slurm_conf_live(cluster, site, witness, job):
    invocations = witness.invocations()
    text = cluster["ctl"].output(f"cat {SLURM_CONF}") + "\nKillWait=47\n"
    site.deploy(
        tasks=[
            {"slurm_conf": {"dest": SLURM_CONF, "content": text}, "register": "written"},
            insist("written.needs == 'reconfigure'"),
            {"slurm_service": {"name": "slurmctld", "state": "started"}, "when": "'control' in group_names"},
        ]
    )
    assert cluster["c0"].output(f"cat {SLURM_CONF}") == text.strip()
    assert witness.live("KillWait") == "47 sec"
    assert witness.started_since(invocations) == set()
    assert witness.job_state(job) == "RUNNING"


def test_slurm_service_restarts_a_disabled_daemon_whose_stop_fails(site, witness, fault):
    """systemd forgets such a unit once its failure is cleared."""
    drop_in = "/etc/systemd/system/slurmd.service.d/bad-stop.conf"
    text = r"[Service]\nExecStopPost=/bin/false\n"
    fault(
        "c0",
        f"mkdir -p $(dirname {drop_in}); printf '{text}' >{drop_in}; systemctl disable slurmd",
        f"rm {drop_in}; systemctl enable --now slurmd",
    )
    invocations = witness.invocations()
    site.deploy("--limit=c0", tasks=[{"slurm_service": {"name": "slurmd", "state": "restarted"}}])
    assert witness.started_since(invocations) == {("c0", "slurmd")}
    assert witness.run_on("c0") == ["c0"]


def test_slurm_node_drains_and_resumes(site, witness):
    site.deploy(
        "--limit=ctl", tasks=[{"slurm_node": {"name": "c0", "state": "drained", "reason": "new kernel; $(id)"}}]
    )
    assert (witness.node_states(), witness.reason("c0")) == ({"c0": "drained"}, "new kernel; $(id)")
    site.deploy("--limit=ctl", tasks=[{"slurm_node": {"name": "c0", "state": "resumed"}}])
    assert witness.run_on("c0") == ["c0"]


def test_slurm_health_explains_a_node_that_is_not_ready(cluster, site, witness):
    cluster["ctl"].output(f"sed -i -E 's/RealMemory=[0-9]+/RealMemory=90000000/' {SLURM_CONF}; scontrol reconfigure")
    wait_until(lambda: "RealMemory" in witness.reason("c0"), "c0 to register with too little memory")
    assert site.fail("--limit=ctl", tasks=[{"slurm_health": None}]).missing("c0", "cause .*(memory|RealMemory)") == []
