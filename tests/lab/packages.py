"""Debian packages for hosts that have no route out: fetched on this machine, and offered in a signed repository."""

import fcntl
import hashlib
import shutil
import tempfile
from collections.abc import Sequence
from email.utils import formatdate
from pathlib import Path

from .cluster import Cluster
from .image import Image
from .system import execute, lab_folder


def download(image: Image, packages: Sequence[str], suite: str = "") -> list[Path]:
    """Fetches the packages and whatever of their dependencies the image lacks, from the image's own mirror.

    With a `suite`, they are that one's, be it older, newer or the image's own.
    """
    root = image.build()
    cache = lab_folder("packages") / "+".join([root.name, *filter(None, [suite]), *packages])
    for folder in ("lists", "archives"):
        (cache / folder / "partial").mkdir(parents=True, exist_ok=True)
    settings = {
        "Dir::Etc::SourceList": cache / "sources.list",
        "Dir::Etc::SourceParts": "-",
        "Dir::State::status": root / "var/lib/dpkg/status",
        "Dir::State::Lists": cache / "lists",
        "Dir::Cache": cache,
    }
    apt = ["apt-get", *(f"--option={name}={value}" for name, value in settings.items())]
    sources = (root / "etc/apt/sources.list").read_text().splitlines()
    further = sources[0].replace(f" {image.suite} ", f" {suite or image.suite} ")
    wanted = ["--reinstall", "--allow-downgrades", *(f"{name}/{suite}" for name in packages)] if suite else packages
    # apt locks the image's list of packages even to download, and fails if another scenario holds it.
    with cache.with_name(f"{root.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (cache / "complete").exists():
            (cache / "sources.list").write_text("\n".join(dict.fromkeys([*sources, further])) + "\n")
            execute(*apt, "update")
            execute(*apt, "install", "--yes", "--download-only", "--no-install-recommends", *wanted)
            (cache / "complete").touch()
    return sorted(cache.glob("archives/*.deb"))


def offer(cluster: Cluster, archives: Sequence[Path], name: str = "debs") -> None:
    """Makes them the only package source of every host."""
    repository = cluster.shared / name
    repository.mkdir()
    entries = []
    for archive in archives:
        copy = repository / f"{archive.name.partition('_')[0]}.deb"
        shutil.copy(archive, copy)
        digest, size = _digest_and_size(copy)
        entries.append(
            f"{execute('dpkg-deb', '--field', copy)}Filename: ./{copy.name}\nSize: {size}\nSHA256: {digest}\n"
        )
    (repository / "Packages").write_text("\n".join(entries))
    digest, size = _digest_and_size(repository / "Packages")
    (repository / "Release").write_text(f"Date: {formatdate(usegmt=True)}\nSHA256:\n {digest} {size} Packages\n")
    _sign(repository)
    for host in cluster:
        host.write("/etc/apt/sources.list", f"deb [signed-by=/srv/shared/{name}/key.gpg] file:/srv/shared/{name} ./\n")


def _digest_and_size(file: Path) -> tuple[str, int]:
    return hashlib.sha256(file.read_bytes()).hexdigest(), file.stat().st_size


def _sign(repository: Path) -> None:
    with tempfile.TemporaryDirectory() as home:
        gpg = ["gpg", "--batch", "--homedir", home]
        try:
            execute(*gpg, "--passphrase", "", "--quick-generate-key", "test repository", "ed25519", "sign")
            execute(*gpg, "--output", repository / "InRelease", "--clearsign", repository / "Release")
            execute(*gpg, "--output", repository / "key.gpg", "--export")
        finally:
            execute("gpgconf", "--homedir", home, "--kill", "gpg-agent")
