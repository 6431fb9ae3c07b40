"""Every way to install, each proven by a play from outside the checkout that changes a real one-host cluster."""

import gzip
import hashlib
import itertools
import json
import os
import shutil
import subprocess
import tarfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from lab import CHECKOUT, Cluster, Image, PlayResult, Site, Witness

MODULES = sorted(page.stem for page in (CHECKOUT / "plugins/modules").glob("[a-z]*.py"))
ROLE_NAMES = {"role": "stackhpc.openhpc", "collection": "slurmwright.hpc.openhpc"}
KILL_WAITS = itertools.count(31)
# Debian's is 2.14. The role installer of 2.16.3 rewrites links.
ANSIBLES = {"2.14": "", "2.16.3": "ansible-core=2.16.3 python=3.12", "newest": "ansible-core"}


def run(*argv: str | Path, cwd: Path, **environment: str) -> str:
    done = subprocess.run(
        argv, cwd=cwd, env=os.environ | environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def package(folder: Path, *options: str) -> Path:
    run(CHECKOUT / "scripts/package", "--output", folder, *options, cwd=CHECKOUT)
    (archive,) = folder.glob("slurmwright-hpc-*.tar.gz")
    return archive


def commands_of(version: str) -> str:
    """A PATH on which that ansible-core comes first."""
    install = f"source scripts/lib/conda.sh; conda_env ansible-{version} {ANSIBLES[version]}"
    prefix = run("bash", "-c", install, cwd=CHECKOUT).strip() if ANSIBLES[version] else "/usr"
    path = f"{prefix}/bin:{os.environ['PATH']}"
    assert version == "newest" or f"[core {version}" in run("ansible-galaxy", "--version", cwd=CHECKOUT, PATH=path)
    return path


class Installation:
    """The product as ansible-galaxy installs it from a requirements file, and a site that sees nothing else."""

    def __init__(self, kind: str, source: str, folder: Path, cluster: Cluster, path: str = os.environ["PATH"]) -> None:
        if kind == "role":
            requirements = {"roles": [{"src": source, "name": "stackhpc.openhpc"}]}
            self.root = folder / "roles/stackhpc.openhpc"
        else:
            requirements = {"collections": [{"name": source.removeprefix("file://")}]}
            self.root = folder / "collections/ansible_collections/slurmwright/hpc"
        self.paths = {"ANSIBLE_ROLES_PATH": f"{folder}/roles", "ANSIBLE_COLLECTIONS_PATH": f"{folder}/collections"}
        self.paths["PATH"] = path
        folder.mkdir(exist_ok=True)
        (folder / "requirements.yml").write_text(json.dumps(requirements))
        run("ansible-galaxy", kind, "install", "--no-deps", "-r", "requirements.yml", cwd=folder, **self.paths)

        self.tasks = [{"ansible.builtin.import_role": {"name": ROLE_NAMES[kind]}}]
        self.site = Site(cluster, ["ctl"])
        self.site.vars["openhpc_enable"]["batch"] = True
        del self.site.environment["ANSIBLE_ACTION_PLUGINS"]
        self.site.environment |= self.paths | {"XDG_CACHE_HOME": f"{folder}/cache"}

    def change_the_cluster(self, timeout: float = 300) -> PlayResult:
        self.site.config["KillWait"] = seconds = next(KILL_WAITS)
        result = self.site.deploy(tasks=self.tasks, keywords={"become": True}, timeout=timeout)
        witness = Witness(self.site.cluster)
        assert witness.live("KillWait") == f"{seconds} sec"
        assert witness.run_on("ctl") == ["ctl"]
        return result

    def restart_with_the_library_alone(self) -> None:
        library = self.root / "library"
        assert [module for module in MODULES if not os.access(library / module, os.X_OK)] == []
        site, witness = self.site.copy(), Witness(self.site.cluster)
        site.environment |= dict.fromkeys(("ANSIBLE_ROLES_PATH", "ANSIBLE_COLLECTIONS_PATH"), os.devnull)
        site.environment["ANSIBLE_LIBRARY"] = str(library)
        invocations = witness.invocations()
        site.deploy(tasks=[{"slurm_service": {"name": "slurmd", "state": "restarted"}}])
        assert witness.started_since(invocations) == {("ctl", "slurmd")}


@pytest.fixture(scope="module")
def cluster() -> Iterator[Cluster]:
    name = f"{os.environ.get('SLURMWRIGHT_PREFIX', os.getpid())}-install"
    with Cluster.boot(name, Image("bookworm"), ["ctl"]) as booted:
        yield booted


@pytest.fixture(scope="module")
def archive(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return package(tmp_path_factory.mktemp("archive"), "--skip", "aarch64")


@pytest.fixture
def role(archive: Path, tmp_path: Path, cluster: Cluster) -> Installation:
    return Installation("role", archive.as_uri(), tmp_path, cluster)


@pytest.fixture
def collection(archive: Path, tmp_path: Path, cluster: Cluster) -> Installation:
    return Installation("collection", archive.as_uri(), tmp_path, cluster)


def copies_on_host(cluster: Cluster, binary: Path) -> list[str]:
    digest = hashlib.sha256(binary.read_bytes()).hexdigest()
    search = f"find /root /home /tmp /var /run /opt /usr/local -type f -size {binary.stat().st_size}c"
    found = cluster["ctl"].run(f"{search} -exec sha256sum {{}} +").stdout
    return [line.split()[1] for line in found.splitlines() if line.startswith(digest)]


def forget_binary(cluster: Cluster, installation: Installation) -> Path:
    binary = installation.root / "bin/x86_64/slurmwright"
    cluster["ctl"].output(f"rm -f {' '.join(copies_on_host(cluster, binary))}")
    return binary


def test_archive_as_a_role_sends_the_binary_once(cluster: Cluster, role: Installation) -> None:
    def bytes_received() -> int:
        return json.loads(cluster["ctl"].output("ip -json -stats link show eth0"))[0]["stats64"]["rx"]["bytes"]

    size = forget_binary(cluster, role).stat().st_size
    counts = [bytes_received()]
    for _ in range(2):
        role.change_the_cluster()
        counts.append(bytes_received())
    first, second = (after - before for before, after in itertools.pairwise(counts))
    # Both plays also carry the Python of Ansible's own modules, and the binary may travel encoded or compressed.
    assert size / 4 < first - second < size * 1.75


def test_archive_as_a_collection(collection: Installation, tmp_path: Path) -> None:
    # ansible-galaxy would take Python's cache for a modification.
    collection.site.environment["PYTHONDONTWRITEBYTECODE"] = "1"
    collection.change_the_cluster()
    run("ansible-galaxy", "collection", "verify", "--offline", "slurmwright.hpc", cwd=tmp_path, **collection.paths)


def test_the_archive_holds_the_program_once_and_has_room_for_the_other(archive: Path, tmp_path: Path) -> None:
    with tarfile.open(archive) as opened:
        opened.extractall(tmp_path, filter="data")
        assert [member.name for member in opened if member.size > 1_000_000] == ["bin/x86_64/slurmwright"]
    assert archive.stat().st_size + len(gzip.compress((tmp_path / "slurmwright").read_bytes())) < 8_000_000


def test_the_archive_holds_the_licences(role: Installation) -> None:
    assert "Apache License" in (role.root / "LICENSE").read_text()
    authors = {"fmt": "Zverovich", "libboost-headers": "Boost", "nlohmann_json": "Loitsch", "spdlog": "Melman"}
    for library, author in authors.items():
        notices = "".join(file.read_text() for file in (role.root / "licenses" / library).iterdir())
        assert author in notices
        assert "Permission is hereby granted" in notices


def test_ansible_doc_shows_every_module_and_the_role(collection: Installation, tmp_path: Path) -> None:
    names = [f"slurmwright.hpc.{module}" for module in MODULES]
    pages = json.loads(run("ansible-doc", "--json", *names, cwd=tmp_path, **collection.paths))
    assert "slurmwright.hpc.slurm_service" in pages
    assert sorted(name for name, page in pages.items() if page["doc"]["description"] and page["examples"]) == names
    page = run("ansible-doc", "--type=role", "slurmwright.hpc.openhpc", cwd=tmp_path, **collection.paths)
    assert "openhpc_nodegroups" in page


def test_library_alone_needs_no_plugin(role: Installation, tmp_path: Path) -> None:
    role.change_the_cluster()
    role.restart_with_the_library_alone()
    assert "NodeName=n[1-3] " in render_with([role.root / "library/slurm_conf"], tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ROLE_NAMES)
@pytest.mark.parametrize("version", ANSIBLES)
def test_archive_on_each_ansible(version: str, kind: str, archive: Path, tmp_path: Path, cluster: Cluster) -> None:
    installation = Installation(kind, archive.as_uri(), tmp_path, cluster, commands_of(version))
    installation.change_the_cluster()
    installation.restart_with_the_library_alone()


def test_a_login_that_is_not_root_and_folders_that_forbid_programs(cluster: Cluster, role: Installation) -> None:
    host, folders = cluster["ctl"], "/tmp /var/tmp /home /root"
    host.output("""set -e
        useradd --create-home --password '*' deploy
        install -D -o deploy /root/.ssh/authorized_keys /home/deploy/.ssh/authorized_keys
        echo 'deploy ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/deploy""")
    binary = forget_binary(cluster, role)
    host.output(f"set -e; for f in {folders}; do mount --bind $f $f; mount -o remount,bind,noexec $f; done")
    host.hang_up()
    role.site.vars["ansible_user"] = "deploy"
    try:
        role.change_the_cluster()
        # Root must not run what the login user can rewrite.
        assert set(host.output(f"stat -c %U {' '.join(copies_on_host(cluster, binary))}").split()) == {"root"}
    finally:
        host.hang_up()
        host.output(f"umount --lazy {folders}")


@pytest.mark.parametrize(("options", "cause"), [("size=64k", "No space left"), ("noexec", "allows programs")])
def test_a_cache_folder_that_cannot_keep_the_program(
    cluster: Cluster, role: Installation, options: str, cause: str
) -> None:
    host, folder = cluster["ctl"], "/srv/cache"
    host.output(f"mkdir -p {folder} && mount -t tmpfs -o {options} tmpfs {folder}")
    role.site.vars["slurmwright_cache_dir"] = folder
    try:
        assert role.site.fail(tasks=role.tasks).missing("Cannot keep", cause, "slurmwright_cache_dir") == []
        assert host.output(f"find {folder} -type f") == ""
    finally:
        host.output(f"umount {folder}")


def sysroot(architecture: str) -> str:
    """The glibc 2.28 that came with the compiler."""
    (found,) = (CHECKOUT / f"build/release-{architecture}").glob("CMakeFiles/*/CMakeCXXCompiler.cmake")
    compiler = found.read_text().split('"')[1]
    return run(compiler, "-print-sysroot", cwd=CHECKOUT).strip()


def render_with(command: list[str | Path], folder: Path) -> str:
    """Has a binary write a slurm.conf, run by hand with a file of arguments."""
    (folder / "slurm.conf").unlink(missing_ok=True)
    arguments = {
        "_ansible_module_name": "slurm_conf",
        "dest": str(folder / "slurm.conf"),
        "cluster_name": "hpc",
        "control_host": "ctl",
        "nodegroups": [{"name": "cpu"}],
        "groups": {"hpc_cpu": ["n1", "n2", "n3"]},
        "hardware": {"n[1-3]": {"sockets": 1, "cores": 4, "threads": 1, "memory_mb": 1000}},
    }
    (folder / "arguments.json").write_text(json.dumps(arguments))
    assert json.loads(run(*command, folder / "arguments.json", cwd=folder))["changed"]
    return (folder / "slurm.conf").read_text()


def test_the_binary_runs_on_glibc_2_28(role: Installation, tmp_path: Path) -> None:
    libraries = Path(sysroot("x86_64"), "lib64")
    loader = [libraries / "ld-2.28.so", "--inhibit-cache", "--library-path", libraries]
    assert "NodeName=n[1-3] " in render_with([*loader, role.root / "bin/x86_64/slurmwright"], tmp_path)


@pytest.mark.slow
class TestAarch64:
    @pytest.fixture
    def archive(self, tmp_path: Path) -> Path:
        return package(tmp_path / "dist")

    def test_its_binary_renders_what_the_other_does(self, archive: Path, tmp_path: Path) -> None:
        with tarfile.open(archive) as opened:
            opened.extractall(tmp_path, filter="data")
        emulated = ["qemu-aarch64", "-L", sysroot("aarch64"), tmp_path / "bin/aarch64/slurmwright"]
        assert render_with(emulated, tmp_path) == render_with([tmp_path / "bin/x86_64/slurmwright"], tmp_path)

    def test_a_host_that_calls_itself_aarch64_is_sent_that_binary(self, cluster: Cluster, role: Installation) -> None:
        host = cluster["ctl"]
        forget_binary(cluster, role)
        host.write("/usr/local/bin/uname", '#!/bin/sh\n/usr/bin/uname "$@" | sed s/x86_64/aarch64/\n')
        host.output("chmod +x /usr/local/bin/uname")
        try:
            # Whether it then runs depends on whether this machine's kernel hands such programs to an emulator.
            role.site.play(tasks=role.tasks, keywords={"become": True})
        finally:
            host.output("rm /usr/local/bin/uname")
        assert copies_on_host(cluster, role.root / "bin/aarch64/slurmwright") != []
        assert copies_on_host(cluster, role.root / "bin/x86_64/slurmwright") == []


@pytest.fixture(scope="module")
def git_url(tmp_path_factory: pytest.TempPathFactory) -> str:
    """A repository of the work tree as it is, committed or not."""
    repository = tmp_path_factory.mktemp("git") / "slurmwright"
    run("git", "init", "--quiet", "--initial-branch=main", repository, cwd=CHECKOUT)
    git = ("git", f"--git-dir={repository}/.git", "--work-tree=.", "-c", "user.name=Test", "-c", "user.email=test@test")
    run(*git, "add", "--all", cwd=CHECKOUT)
    run(*git, "commit", "--quiet", "--no-gpg-sign", "--message=Snapshot", cwd=CHECKOUT)
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize("kind", ROLE_NAMES)
def test_git_url_without_a_compiler_says_what_to_install(
    kind: str, git_url: str, tmp_path: Path, cluster: Cluster
) -> None:
    installation = Installation(kind, git_url, tmp_path, cluster)
    (tmp_path / "bin").mkdir()
    for command in ("ansible-playbook", "nsenter", "ssh", "sftp", "scp", "sh"):
        (tmp_path / "bin" / command).symlink_to(str(shutil.which(command)))
    installation.site.environment["PATH"] = str(tmp_path / "bin")
    result = installation.site.fail(tasks=installation.tasks)
    assert result.missing(r"g\+\+", "cmake", "libspdlog-dev") == []
    assert "Traceback" not in result.output


@pytest.mark.slow
def test_git_url_builds_once_for_the_role_and_the_collection(git_url: str, tmp_path: Path, cluster: Cluster) -> None:
    def built() -> dict[Path, int]:
        found = (tmp_path / "cache/slurmwright").rglob("slurmwright*")
        return {path: path.stat().st_mtime_ns for path in found if path.is_file()}

    Installation("role", git_url, tmp_path, cluster).change_the_cluster(timeout=1800)
    first = built()
    assert first
    for version, kind in itertools.product(ANSIBLES, ROLE_NAMES):
        installation = Installation(kind, git_url, tmp_path / version, cluster, commands_of(version))
        installation.site.environment["XDG_CACHE_HOME"] = f"{tmp_path}/cache"
        installation.change_the_cluster()
    assert built() == first
