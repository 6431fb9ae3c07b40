import base64
import subprocess

import pytest

from lab import CHECKOUT, Site

ROLE = {"ansible.builtin.import_role": {"name": "slurmwright.hpc.persist_hostkeys"}}
PING = {"ansible.builtin.raw": "true", "changed_when": False}
STORE, NODES, LOUDLY = "/var/lib/state/hostkeys", ("c0", "c1"), ("-vvv", "--diff")
ED25519 = "ssh_host_ed25519_key"


@pytest.fixture(scope="module")
def booted_keys(cluster):
    return {host.name: host.output("tar -cf - -C /etc/ssh . | base64") for host in cluster}


@pytest.fixture
def site(cluster, booted_keys):
    """Each test starts with the keys that the hosts booted with, and with no store."""
    for host in cluster:
        host.output(
            "rm -rf /etc/ssh/ssh_host_* /var/lib/state /var/lib/slurmwright /mnt/state;"
            " base64 -d | tar -xf - -C /etc/ssh && systemctl reset-failed && systemctl try-restart ssh",
            stdin=booted_keys[host.name],
        )
    site = Site(cluster, NODES)
    site.vars, site.host_vars = {}, {"ctl": {"appliances_state_dir": "/var/lib/state"}}
    site.tasks = [ROLE, PING]
    return site


def persist(site, *flags, hosts="hpc_compute", **options):
    return site.deploy(*flags, keywords={"hosts": hosts, "become": True}, **options)


def public_key(host, folder="/etc/ssh", name=ED25519):
    return " ".join(host.output(f"cat {folder}/{name}.pub").split()[:2])


def is_trusted(host, key):
    """Whether a new connection logs in, for a client that knows this key alone."""
    known = host.cluster.folder / "known_hosts"
    known.write_text(f"{host.address} {key}\n")
    strict = ("StrictHostKeyChecking=yes", f"UserKnownHostsFile={known}", "ControlPath=none", "UpdateHostKeys=no")
    argv = ["ssh", "-F", host.cluster.ssh_config, *(f"-o{option}" for option in strict), host.name, "true"]
    return subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, check=False).returncode == 0


def make_key(host, folder, kind="ed25519"):
    name = f"ssh_host_{kind}_key"
    host.output(f"mkdir -p {folder}; rm -f {folder}/{name}*; ssh-keygen -q -t {kind} -N '' -f {folder}/{name}")
    return public_key(host, folder, name)


def listing(host, folder):
    return host.run(f"find {folder} -type f -printf '%p %i %m %C@\\n' | sort").stdout


def leaks(result, cluster, server="ctl", store=STORE):
    """The parts of any stored private key, plain or in base64, that the output has."""
    found = []
    for path in cluster[server].output(f"find {store} -name '*_key'").split():
        text, public = (cluster[server].output(f"cat {path}{suffix}") for suffix in ("", ".pub"))
        found += ["PRIVATE KEY", base64.b64encode(text.encode()).decode()[:40]]
        found += [line for line in text.splitlines()[2:-2] if line not in public]  # the file embeds the public key
    assert found
    return [part for part in found if part in result.output]


@pytest.fixture
def first_keys(site):
    return {name: public_key(site.cluster[name]) for name in NODES}


def test_an_empty_store_adopts_each_hosts_keys(cluster, site, first_keys):
    before = [listing(cluster[name], "/etc/ssh") for name in NODES]
    assert persist(site, "--check").count("changed") == {"c0": 1, "c1": 1}
    assert listing(cluster["ctl"], STORE) == ""

    result = persist(site, *LOUDLY)

    assert leaks(result, cluster) == []
    assert [listing(cluster[name], "/etc/ssh") for name in NODES] == before
    assert {name: public_key(cluster["ctl"], f"{STORE}/{name}") for name in NODES} == first_keys
    assert cluster["ctl"].output(f"stat -c %a {STORE} {STORE}/c0/{ED25519}").split() == ["700", "600"]


def test_a_reimaged_host_is_trusted_again(cluster, site, first_keys):
    persist(site)
    cluster.reimage("c0")
    new_type = make_key(cluster["c0"], "/etc/ssh", "ecdsa")
    assert persist(site, "--check").count("changed") == {"c0": 2}
    assert not is_trusted(cluster["c0"], first_keys["c0"])

    result = persist(site, *LOUDLY)

    assert leaks(result, cluster) == []
    assert all(is_trusted(cluster[name], first_keys[name]) for name in NODES)
    assert public_key(cluster["ctl"], f"{STORE}/c0", "ssh_host_ecdsa_key") == new_type
    assert cluster["c0"].output(f"stat -c %a /etc/ssh/{ED25519} /etc/ssh/{ED25519}.pub").split() == ["600", "644"]
    assert persist(site).changed == 0


def with_a_flipped_secret(text):
    """Still a well-formed key, which ssh-keygen -y accepts."""
    lines = text.splitlines()
    body = bytearray(base64.b64decode("".join(lines[1:-1])))
    body[170] ^= 1
    return f"{lines[0]}\n{base64.encodebytes(body).decode()}{lines[-1]}\n"


def test_a_damaged_store_replaces_no_working_key(cluster, site):
    ctl = cluster["ctl"]
    make_key(cluster["c0"], "/etc/ssh", "ecdsa")
    persist(site)
    ctl.output(f"cp -a {STORE} /var/lib/damaged; cd /var/lib/damaged; truncate -s 200 c0/{ED25519}; rm c0/*ecdsa_key")
    ctl.write(f"/var/lib/damaged/c1/{ED25519}", with_a_flipped_secret(ctl.output(f"cat {STORE}/c1/{ED25519}")))
    site.vars["persist_hostkeys_state_dir"] = "/var/lib/damaged"
    before = [listing(host, "/etc/ssh /var/lib/damaged") for host in cluster]

    result = site.fail(*LOUDLY, keywords={"hosts": "hpc_compute"})

    assert result.count("failed") == {"c0": 1, "c1": 1}
    assert (
        result.missing("ctl:/var/lib/damaged/c1 are damaged", f"{ED25519} is no usable", "ecdsa_key is missing") == []
    )
    assert leaks(result, cluster) == []
    assert [listing(host, "/etc/ssh /var/lib/damaged") for host in cluster] == before


def test_an_sshd_that_would_not_start_keeps_running_on_its_keys(cluster, site):
    host = cluster["c1"]
    make_key(cluster["ctl"], "/var/lib/other/c1")
    site.vars["persist_hostkeys_state_dir"] = "/var/lib/other"
    key = public_key(host)
    host.write("/etc/ssh/sshd_config.d/typo.conf", "PermitRootLogn yes\n")
    try:
        result = site.fail(keywords={"hosts": "c1"})
    finally:
        host.output("rm /etc/ssh/sshd_config.d/typo.conf")

    assert result.missing("would not start again", "PermitRootLogn") == []
    assert public_key(host) == key
    assert is_trusted(host, key)


def test_the_appliances_shared_store_is_used_and_left_alone(cluster, site):
    ctl, store = cluster["ctl"], "/var/lib/appliance/hostkeys"
    key = make_key(ctl, store)
    make_key(ctl, f"{store}/c0")  # left from the layout before
    ctl.output(f"cd {store}; mkdir etc; echo stray >notes; chmod 600 . *_key*")
    site.host_vars["ctl"]["appliances_state_dir"] = "/var/lib/appliance"
    before = listing(ctl, store)

    persist(site)

    assert all(is_trusted(cluster[name], key) for name in NODES)
    assert listing(ctl, store) == before
    assert cluster["c0"].run("test -e /etc/ssh/notes").returncode == 1


def test_the_appliances_store_on_each_host_is_taken_over_through_the_forwarder(cluster, site, tmp_path):
    keys = {name: make_key(cluster[name], f"/mnt/state/hostkeys/{name}") for name in NODES}
    site.vars |= {"appliances_state_dir": "/mnt/state", "persist_hostkeys_state_dir": "/var/lib/taken"}
    (tmp_path / "stackhpc.openhpc").symlink_to(CHECKOUT)
    site.environment = {"ANSIBLE_ROLES_PATH": str(tmp_path), "ANSIBLE_NOCOLOR": "1"}
    forwarder = {"name": "stackhpc.openhpc", "tasks_from": "persist_hostkeys.yml"}

    persist(site, tasks=[{"ansible.builtin.import_role": forwarder}])

    assert all(is_trusted(cluster[name], keys[name]) for name in NODES)
    assert {name: public_key(cluster["ctl"], f"/var/lib/taken/{name}") for name in NODES} == keys


def test_shared_gives_the_first_hosts_identity_to_those_that_ask(cluster, site):
    site.vars["persist_hostkeys_state_dir"] = "/var/lib/one"
    site.host_vars |= {name: {"persist_hostkeys_shared": "Yes"} for name in NODES}
    key, only_on_c1 = public_key(cluster["c0"]), make_key(cluster["c1"], "/etc/ssh", "rsa")
    own_key = public_key(cluster["ctl"])

    persist(site, hosts="all")

    assert all(is_trusted(cluster[name], each) for name in NODES for each in (key, only_on_c1))
    assert persist(site, hosts="all").changed == 0
    assert is_trusted(cluster["ctl"], own_key)


def test_the_module_alone_finishes_a_run_that_ended_before_the_restart(cluster, site):
    host = cluster["c1"]
    make_key(host, "/etc/ssh", "ecdsa")
    key = make_key(host, "/mnt/alone/c1")
    host.output("cp /mnt/alone/c1/* /etc/ssh")
    presented_before = is_trusted(host, key)  # before OpenSSH 9.8, each connection reads the files anew

    result = persist(site, "-vvv", hosts="c1", tasks=[{"slurmwright.hpc.host_keys": {"state_dir": "/mnt/alone"}}])

    assert is_trusted(host, key)
    assert result.changed == 1  # it also stores the other types
    assert result.missing(f'"restarted": {str(not presented_before).lower()}') == []
    assert leaks(result, cluster, "c1", "/mnt/alone") == []


def test_a_store_whose_volume_is_not_mounted_founds_no_identity(cluster, site):
    ctl = cluster["ctl"]
    fstab = ctl.run("cat /etc/fstab").stdout
    ctl.write("/etc/fstab", fstab + "tmpfs /var/lib/state tmpfs noauto 0 0\n")
    try:
        result = site.fail(keywords={"hosts": "c0"})
        assert result.missing("the volume /var/lib/state is not mounted") == []
        assert listing(ctl, "/var/lib/state") == ""

        ctl.output("mkdir -p /var/lib/state; mount /var/lib/state")
        persist(site, hosts="c0")
        assert public_key(ctl, f"{STORE}/c0") == public_key(cluster["c0"])
    finally:
        ctl.run("umount /var/lib/state")
        ctl.write("/etc/fstab", fstab)


def test_a_store_that_has_had_keys_is_not_taken_for_a_new_one(cluster, site):
    ctl = cluster["ctl"]
    persist(site, hosts="c0")
    ctl.output("rm -r /var/lib/slurmwright")  # as for a store of a release that kept no record
    before = listing(ctl, STORE)
    assert persist(site, hosts="c0").changed == 0
    assert listing(ctl, STORE) == before
    record = ctl.output("ls /var/lib/slurmwright/*").strip()
    ctl.output(f"rm -r {STORE}")

    assert site.fail(keywords={"hosts": "c0"}).missing("is empty, though it has had keys", record) == []
    assert listing(ctl, STORE) == ""

    ctl.output(f"rm {record}")
    persist(site, hosts="c0")
    assert public_key(ctl, f"{STORE}/c0") == public_key(cluster["c0"])


def test_a_store_must_be_named(site):
    site.host_vars = {}
    assert site.fail(keywords={"hosts": "c0"}).missing("persist_hostkeys_state_dir: is not set") == []
