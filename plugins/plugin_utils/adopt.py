"""The tasks of the playbook adopt. They carry what the hosts hold to the controller, and its answer into files."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

import yaml
from ansible.errors import AnsibleError
from ansible.plugins.action import ActionBase

from .mailbox import Mailbox
from .native import NativeAction, Result, show
from .program import available_programs
from .survey import on_this_machine

UNSAFE = "__ansible_unsafe"
LONGEST_INLINE_MAP = 4


class AdoptAction(NativeAction):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        ActionBase.run(self, tmp, task_vars)
        self._vars = task_vars or {}
        self._host = str(self._task.delegate_to or self._vars["inventory_hostname"])
        stages = {"check": self._check, "host": self._read, "controller": self._controller, "cluster": self._cluster}
        return stages[self._task.args["stage"]]()

    def _folder(self) -> Path:
        name = on_this_machine(self._templar.template(self._vars.get("adopt_dest")))
        if not name:
            raise AnsibleError("adopt_dest is required. Name a new folder for the inventory: -e adopt_dest=DIR")
        folder = Path(name)
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise AnsibleError(
                f"adopt_dest: {folder} is not an empty folder, and nothing is overwritten. Name a new one."
            )
        return folder

    def _ask(self, module: str, arguments: Result, names: list[str]) -> Result:
        given = {name: self._vars[f"openhpc_{name}"] for name in names if f"openhpc_{name}" in self._vars}
        role = {"_role": {"host": self._host, "prefix": "openhpc_"}}
        return self.call(module, arguments | self._templar.template(given) | role, self._vars)

    def _check(self) -> Result:
        self._folder()
        available_programs()  # without one, no host has anything to say
        Mailbox("adopt").clear()
        return {"changed": False}

    def _read(self) -> Result:
        """A host that fails stays in the play, so that the report can name it."""
        try:
            result = self._ask("adopt_host", {}, ["slurm_conf_path", "bin_dir"])
        except AnsibleError as error:
            result = {"failed": True, "msg": str(error)}
        if result.get("failed"):
            Mailbox("adopt/lost").put(self._host, result["msg"])
            return {"skipped": True, "msg": result["msg"]}
        Mailbox("adopt/found").put(self._host, result.pop("carry")["found"])
        if result["is_primary"]:
            Mailbox("adopt/primary").put(self._host, self._host)
        return result

    def _controller(self) -> Result:
        """Without a controller, any host that answered can say that there is none."""
        hosts = [*Mailbox("adopt/primary").values(), *Mailbox("adopt/found").texts()]
        if not hosts:
            raise AnsibleError(f"No host could be read. {Mailbox('adopt/lost').values()[0]}")
        return {"changed": False, "host": hosts[0]}

    def _cluster(self) -> Result:
        alike: dict[str, list[str]] = {}
        for host, text in Mailbox("adopt/found").texts().items():
            alike.setdefault(text, []).append(host)
        found = [json.loads(text) for text in alike]
        for each, hosts in zip(found, alike.values()):
            each["seen"]["hosts"] = hosts
        lost = {host: json.loads(text) for host, text in Mailbox("adopt/lost").texts().items()}
        Mailbox("adopt").clear()
        groups = [[name, list(hosts)] for name, hosts in self._vars["groups"].items()]
        result = self._ask("adopt_cluster", {"found": found, "lost": lost, "groups": groups}, ["bin_dir"])
        self.show_report(result)
        files = result.pop("carry", {}).get("files", [])
        if result.get("failed"):
            return {key: value for key, value in result.items() if key != "report"}
        folder = self._folder()
        for file in [] if self._task.check_mode else files:
            create(folder, file)
        outcome = "would go to" if self._task.check_mode else "is in"
        lines = [f"- {line}" for line in (*result["differences"], *result["notes"])]
        show([result["summary"], *lines, f"The inventory {outcome} {folder}."])
        return result


class Dumper(yaml.SafeDumper):
    """Lays YAML out as people write it."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def serialize(self, node: yaml.Node) -> None:
        node.flow_style = False  # type: ignore[attr-defined]
        super().serialize(node)

    def ignore_aliases(self, data: object) -> bool:
        return True


def is_short(values: Any) -> bool:
    return all(isinstance(value, (str, int)) and "\n" not in str(value) and "{" not in str(value) for value in values)


def represent_text(dumper: Dumper, text: str, tag: str = "tag:yaml.org,2002:str") -> yaml.Node:
    return dumper.represent_scalar(tag, text, style="|" if "\n" in text else '"' if "{{" in text else None)


def represent_map(dumper: Dumper, data: dict[str, Any]) -> yaml.Node:
    if UNSAFE in data:
        return represent_text(dumper, data[UNSAFE], "!unsafe")
    inline = len(data) <= LONGEST_INLINE_MAP and is_short(data.values())
    return dumper.represent_mapping("tag:yaml.org,2002:map", data.items(), flow_style=inline)


Dumper.add_representer(str, represent_text)
Dumper.add_representer(dict, represent_map)
Dumper.add_representer(
    list, lambda dumper, items: dumper.represent_sequence("tag:yaml.org,2002:seq", items, is_short(items))
)
Dumper.add_representer(type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", ""))


def create(folder: Path, file: Result) -> None:
    text = file["text"]
    if file["data"] is not None:
        text = f"---\n# {text}\n" + yaml.dump(file["data"], Dumper=Dumper, allow_unicode=True, width=116)
    path = folder / file["path"]
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        number = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if file["is_private"] else 0o666)
        with os.fdopen(number, "w", encoding="utf-8") as output:
            output.write(text)
    except OSError as error:
        raise AnsibleError(f"Cannot write {path}: {error}") from None
