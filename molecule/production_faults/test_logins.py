import pytest

from lab import wait_until
from lab.logins import PAM_FILE, who_gets_in

# Enterprise Linux's layout: local users pass at a `sufficient`, and pam_systemd is in a file that others share.
EL_SSHD = """#%PAM-1.0
auth       substack     password-auth
account    required     pam_sepermit.so
account    required     pam_nologin.so
account    include      password-auth
session    required     pam_loginuid.so
session    include      password-auth
session    optional     pam_motd.so
"""
EL_PASSWORD_AUTH = """auth        required      pam_deny.so
account     required      pam_unix.so
account     sufficient    pam_localuser.so
account     required      pam_permit.so
session     optional      pam_keyinit.so revoke
-session    optional      pam_systemd.so
session     [success=1 default=ignore] pam_succeed_if.so service in crond quiet use_uid
session     required      pam_unix.so
"""


def pam_file(cluster):
    return cluster["c0"].output(f"cat {PAM_FILE}")


@pytest.fixture
def wanting(site):
    """A copy of the declaration with the option on. The live one has it off, and PrologFlags=Contain."""
    site.ensure(lambda it: it.config.update(PrologFlags="Contain"))
    before, draft = pam_file(site.cluster), site.copy()
    draft.vars["openhpc_pam_slurm_adopt"] = True
    yield draft
    site.deploy()
    assert pam_file(site.cluster) == before


def test_it_needs_contain_and_spares_a_job_from_before(cluster, site, witness):
    site.ensure(lambda it: it.config.pop("PrologFlags", None))
    before, draft = pam_file(cluster), site.copy()
    draft.vars["openhpc_pam_slurm_adopt"] = True
    assert draft.fail().missing("needs PrologFlags=Contain", "openhpc_config") == []
    job = witness.start_job("-w c0 --uid=ada --gid=ada")
    draft.config["PrologFlags"] = "Contain"
    draft.vars["openhpc_on_busy"] = "force"
    assert draft.deploy().missing(f"not on yet on c0.*{job}") == []
    again = draft.deploy()
    assert (again.changed, again.missing(job), pam_file(cluster)) == (0, [], before)
    assert (witness.job_state(job), who_gets_in(cluster, "c0", "ada")) == ("RUNNING", "ada")
    witness.cancel_all_jobs()
    draft.deploy()
    assert who_gets_in(cluster, "c0", "ada sue") == "sue"
    site.deploy()
    assert pam_file(cluster) == before


def test_check_mode_shows_the_lines_and_writes_none(cluster, wanting):
    before = pam_file(cluster)
    checked = wanting.deploy("--check", "--diff")
    assert checked.missing(r"\+account .* pam_slurm_adopt.so", r"\+account .* user in deploy") == []
    assert pam_file(cluster) == before


def test_a_name_cannot_add_a_line(cluster, wanting, nothing_is_touched):
    before = pam_file(cluster)
    wanting.config["KillWait"] = 47
    wanting.host_vars["c0"]["openhpc_pam_admin_users"] = ["oscar\naccount sufficient pam_permit.so"]
    assert wanting.fail().missing("openhpc_pam_admin_users", "cannot be a name") == []
    assert pam_file(cluster) == before


def test_admins_get_in_while_slurm_is_down(cluster, wanting, fault):
    wanting.vars["openhpc_pam_admin_groups"] = ["no such group", "sudo"]
    assert wanting.deploy().missing("no such group does not exist on c0") == []
    fault("c0", "systemctl stop slurmd munge; rm -rf /run/slurm/conf", "true")
    assert who_gets_in(cluster, "c0", "root deploy sue ida ada") == "root deploy sue"


def test_an_earlier_user_of_ansible_stays_and_a_line_of_the_site_too(cluster, wanting):
    wanting.deploy()
    line = "account required pam_shells.so"
    cluster["c0"].output(f"echo '{line}' >>{PAM_FILE}")
    wanting.host_vars["c0"] = {}
    assert wanting.deploy().changed == 0
    wanting.vars["openhpc_pam_admin_users"] = ["oscar"]
    wanting.deploy()
    assert who_gets_in(cluster, "c0", "deploy oscar bob") == "deploy oscar"
    wanting.vars["openhpc_pam_slurm_adopt"] = False
    wanting.deploy()
    assert who_gets_in(cluster, "c0", "bob") == "bob"
    assert pam_file(cluster).endswith(line)
    cluster["c0"].output(f"sed -i '$d' {PAM_FILE}")


def test_the_layout_of_enterprise_linux(cluster, wanting, witness, fault):
    fault("c0", f"cp {PAM_FILE} /root/sshd", f"cp /root/sshd {PAM_FILE}")
    cluster["c0"].write("/etc/pam.d/password-auth", EL_PASSWORD_AUTH)
    cluster["c0"].write(PAM_FILE, EL_SSHD)
    wanting.deploy()
    witness.start_job("-w c0 --uid=ada --gid=ada")
    assert who_gets_in(cluster, "c0", "root deploy sue ada bob") == "root deploy sue ada"


def test_a_module_that_does_not_load_is_taken_out_again(cluster, wanting, fault):
    path = cluster["c0"].output("find /usr/lib -name pam_slurm_adopt.so")
    before = pam_file(cluster)
    fault("c0", f"mv {path} {path}.good", f"mv {path}.good {path}")
    assert wanting.fail().missing("pam_slurm_adopt.so is not installed") == []
    cluster["c0"].output(f"sed s/libslurm/libslurX/g {path}.good >{path}")
    failed = wanting.fail()
    assert (failed.missing("cannot be loaded", "as it was"), failed.count("failed")) == ([], {"c0": 1})
    assert pam_file(cluster) == before


def test_a_change_that_would_lock_ansible_out_is_taken_back(cluster, wanting, fault):
    """This pam_succeed_if says no to everyone, so that Ansible's user comes before pam_slurm_adopt."""
    path = cluster["c0"].output("find /usr/lib -name pam_succeed_if.so")
    before = pam_file(cluster)
    fault("c0", f"mv {path} {path}.good; cp $(dirname {path})/pam_deny.so {path}", f"mv {path}.good {path}")
    assert wanting.fail().missing("deploy could no longer have logged in") == []
    assert pam_file(cluster) == before


def test_sshd_without_pam_is_refused(cluster, wanting, fault):
    setting = "/etc/ssh/sshd_config.d/no-pam.conf"
    fault("c0", f"echo 'UsePAM no' >{setting}", f"rm {setting}")
    assert wanting.fail().missing("UsePAM no", "Set UsePAM yes") == []


def test_a_rollback_takes_it_out(cluster, wanting, witness):
    before = pam_file(cluster)
    wanting.vars["openhpc_proof_job"] = True
    wanting.config["TaskProlog"] = "/bin/false"
    assert wanting.fail().missing("put pam_slurm_adopt into", "Rolled back") == []
    assert pam_file(cluster) == before
    wait_until(lambda: witness.serving_nodes() == ["c0", "ctl"], "the nodes to serve")
