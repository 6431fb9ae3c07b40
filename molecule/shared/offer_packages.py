"""offer_packages.py PACKAGE...: gives a scenario's hosts, which have no route out, an apt repository of those."""

import hashlib
import os
import shutil
import sys
from pathlib import Path

from lab import Cluster
from lab.system import execute, lab_folder


def download(image: Path, packages: list[str]) -> list[Path]:
    """Fetches the packages and whatever of their dependencies the image lacks, from the image's own mirror."""
    cache = lab_folder("packages") / "+".join([image.name, *packages])
    for folder in ("lists", "archives"):
        (cache / folder / "partial").mkdir(parents=True, exist_ok=True)
    settings = {
        "Dir::Etc::SourceList": image / "etc/apt/sources.list",
        "Dir::Etc::SourceParts": "-",
        "Dir::State::status": image / "var/lib/dpkg/status",
        "Dir::State::Lists": cache / "lists",
        "Dir::Cache": cache,
    }
    apt = ["apt-get", *(f"--option={name}={value}" for name, value in settings.items())]
    if not (cache / "complete").exists():
        execute(*apt, "update")
        execute(*apt, "install", "--yes", "--download-only", "--no-install-recommends", *packages)
        (cache / "complete").touch()
    return sorted(cache.glob("archives/*.deb"))


def publish(archives: list[Path], repository: Path) -> None:
    repository.mkdir()
    entries = []
    for archive in archives:
        copy = shutil.copy(archive, repository / f"{archive.name.partition('_')[0]}.deb")
        entries.append(
            f"{execute('dpkg-deb', '--field', copy)}Filename: ./{copy.name}\nSize: {copy.stat().st_size}\n"
            f"SHA256: {hashlib.sha256(copy.read_bytes()).hexdigest()}\n"
        )
    (repository / "Packages").write_text("\n".join(entries))


if __name__ == "__main__":
    cluster = Cluster.find(os.environ["SLURMWRIGHT_CLUSTER"])
    publish(download(cluster.image.build(), sys.argv[1:]), cluster.shared / "debs")
    for host in cluster:
        host.write("/etc/apt/sources.list", "deb [trusted=yes] file:/srv/shared/debs ./\n")
