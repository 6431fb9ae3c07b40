"""Passes data between the role's tasks, which Ansible runs in separate processes.

Registered results would be copied to every host and could be printed. These files lie in the private folder that
Ansible makes for one run and removes after it, and each host reads only its own.
"""

from __future__ import annotations

import json
import shutil
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from ansible import constants


class Mailbox:
    def __init__(self, name: str) -> None:
        self._folder = Path(constants.DEFAULT_LOCAL_TMP, "slurmwright", name)

    def _path(self, key: str) -> Path:
        return self._folder / quote(key, safe="")

    def put(self, key: str, value: Any) -> None:
        self.put_for([key], value)

    def put_for(self, keys: list[str], value: Any) -> None:
        self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        text = json.dumps(value)
        for key in keys:
            self._path(key).write_text(text)

    def get(self, key: str) -> Any:
        path = self._path(key)
        return json.loads(path.read_text()) if path.exists() else None

    def texts(self) -> dict[str, str]:
        """Everything, unparsed, so that equal values can be folded cheaply."""
        paths = sorted(self._folder.iterdir()) if self._folder.exists() else []
        return {unquote(path.name): path.read_text() for path in paths}

    def values(self) -> list[Any]:
        return [json.loads(text) for text in self.texts().values()]

    def remove(self, key: str) -> None:
        self._path(key).unlink(missing_ok=True)

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
