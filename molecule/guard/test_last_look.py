"""Jobs that are submitted while the controller applies a change. A stand-in for squeue submits them."""

import pytest

pytestmark = pytest.mark.usefixtures("runtime_only", "mended_on_failure")

# Only the looks under a fence count, and the tests' own commands set no SLURM_CONF.
SQUEUE = """#!/bin/sh
squeue.real "$@" || exit
[ -n "$SLURM_CONF" ] && grep -q '"renewed_at":[1-9]' /var/lib/slurmwright/cluster.json || exit 0
echo >>/run/looks
if [ "$(wc -l </run/looks)" = {look} ]; then
  sbatch --parsable --hold -o /dev/null {flags} --wrap true >/run/late-job 2>&1
fi
exit 0
"""


@pytest.fixture
def submit_after_look(cluster, site, witness, fault):
    def whole_cluster(site):
        site.nodes[:] = ["c0", "c1"]
        site.vars.pop("openhpc_partitions", None)
        site.config["Licenses"] = "solver:1"

    def arrange(look, flags):
        script = SQUEUE.format(look=look, flags=flags)
        fault(
            "ctl",
            f"cd /usr/bin; mv squeue squeue.real; cat >squeue <<'END'\n{script}END\nchmod +x squeue",
            "mv /usr/bin/squeue.real /usr/bin/squeue; rm -f /run/looks /run/late-job",
        )
        return lambda: cluster["ctl"].output("cat /run/late-job")

    site.ensure(whole_cluster)
    yield arrange
    witness.cancel_all_jobs()
    site.ensure(whole_cluster)


def remove_node(site):
    site.nodes.remove("c0")


def remove_licence(site):
    del site.config["Licenses"]


THREATS = [(remove_node, "-w c0"), (remove_licence, "-L solver")]


@pytest.mark.parametrize(("change", "flags"), THREATS)
def test_a_job_that_comes_after_the_first_look_stops_the_change(submit_after_look, site, witness, change, flags):
    answer = submit_after_look(1, flags)
    draft = site.copy()
    change(draft)

    assert draft.fail().missing(answer()) == []

    assert witness.job_state(answer()) == "PENDING"
    assert witness.run_on("c0", "c1") == ["c0", "c1"]


@pytest.mark.parametrize(("change", "flags"), THREATS)
def test_a_job_that_comes_after_the_last_look_is_turned_away(submit_after_look, site, witness, change, flags):
    answer = submit_after_look(2, flags)
    change(site)

    site.deploy()

    assert "Batch job submission failed" in answer()
    assert witness.run_on("c1") == ["c1"]
