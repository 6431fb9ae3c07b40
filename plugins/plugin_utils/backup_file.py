"""The backup's file on the Ansible host. Its large members only ever pass through, a part at a time."""

from __future__ import annotations

import base64
import glob
import gzip
import hashlib
import os
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

MANIFEST = "manifest.json"
PART_SIZE = 4 << 20
# Bounds on what a foreign file can make us hold. No backup comes near them.
MOST_SMALL_BYTES = 44 << 20
MOST_MEMBERS = 1900


def _members(path: Path) -> Iterator[tuple[tarfile.TarInfo, IO[bytes]]]:
    """Nothing is ever unpacked under a name that the file gives."""
    with gzip.open(path) as unpacked, tarfile.open(fileobj=unpacked, mode="r|", bufsize=1 << 20) as archive:
        for member in archive:
            if stream := archive.extractfile(member) if member.isfile() else None:
                yield member, stream
        while unpacked.read(PART_SIZE):  # gzip's checksum comes last
            pass


def _parts(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: stream.read(PART_SIZE), b"")


def read(path: Path) -> tuple[dict[str, Any], dict[str, str]]:
    """Reads the file to its end. Returns what the native module judges it by, and its small members in base64."""
    file: dict[str, Any] = {"path": str(path), "manifest": "", "sha256": {}, "sizes": {}}
    contents, room = {}, MOST_SMALL_BYTES
    try:
        for member, stream in _members(path):
            is_small = "/" in member.name or member.name.endswith(".json")
            room -= member.size if is_small else 0
            if not file["manifest"] and member.name != MANIFEST:
                break
            if room < 0 or len(file["sizes"]) > MOST_MEMBERS or member.name in file["sizes"]:
                raise tarfile.ReadError("it holds more than a backup does")
            if not file["manifest"]:
                file["manifest"] = stream.read().decode(errors="replace")
                continue
            digest, small = hashlib.sha256(), b""
            for part in _parts(stream):
                digest.update(part)
                small += part if is_small else b""
            file["sha256"][member.name], file["sizes"][member.name] = digest.hexdigest(), member.size
            if is_small:
                contents[member.name] = base64.b64encode(small).decode()
    except (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        file["error"] = str(error)
    return file, contents


def parts_of(path: Path, name: str) -> Iterator[bytes]:
    for member, stream in _members(path):
        if member.name == name:
            yield from _parts(stream)
            return


class Draft:
    """A private folder beside the file, in which its members gather. The file is replaced only by a whole one."""

    def __init__(self, folder: str) -> None:
        self.folder = Path(folder)

    @classmethod
    def begin(cls, path: Path) -> Draft:
        prefix = f".{path.name[:100]}.unfinished-"
        path.parent.mkdir(parents=True, exist_ok=True)
        for left in path.parent.glob(f"{glob.escape(prefix)}*"):  # by a play that was killed
            shutil.rmtree(left, ignore_errors=True)
        return cls(tempfile.mkdtemp(prefix=prefix, dir=path.parent))

    def piece(self, member: str) -> Path:
        return self.folder / hashlib.sha256(member.encode()).hexdigest()

    def pack(self, members: list[str], time: int) -> Path:
        """The large members are packed already, so gzip only adds its checksum."""
        packed = self.folder / "packed"
        with open(os.open(packed, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as output:
            with tarfile.open("backup.tar.gz", "w:gz", output, compresslevel=0) as archive:
                for name in (MANIFEST, *members):
                    member = tarfile.TarInfo(name)
                    member.size, member.mode, member.mtime = self.piece(name).stat().st_size, 0o600, time
                    with self.piece(name).open("rb") as piece:
                        archive.addfile(member, piece)
                    self.piece(name).unlink()
            output.flush()
            os.fsync(output.fileno())
        return packed

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
