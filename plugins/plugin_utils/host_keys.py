"""The tasks of the role persist_hostkeys, which carry keys between a host and the state server unseen."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.action import ActionBase

from .mailbox import Mailbox
from .native import NativeAction, Result

PREFIX = "persist_hostkeys_"


class HostKeysAction(NativeAction):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        ActionBase.run(self, tmp, task_vars)
        self._vars = task_vars or {}
        self._host = str(self._vars["inventory_hostname"])
        self._options = dict(self._task.args["options"]) | {"name": self._host}
        self._offers, self._kinds, self._keys = (Mailbox(f"host_keys/{name}") for name in ("offers", "kinds", "keys"))
        result = {"read": self._read, "store": self._store, "restore": self._restore}[self._task.args["step"]]()
        if result.get("failed"):
            self._forget()
        self.show_report(result)
        return result

    def _ask(self, step: str, **carried: Any) -> tuple[Result, Result]:
        role = {"host": str(self._task.delegate_to or self._host), "prefix": PREFIX}
        arguments = self._options | {"carried": {"step": step} | carried, "_role": role}
        result = self.call("host_keys", arguments, self._vars)
        return result, result.pop("carry", {})

    def _read(self) -> Result:
        result, carry = self._ask("read")
        if not result.get("failed"):
            self._offers.put(self._host, carry["offer"])
            if carry["shared"]:
                store = [str(self._task.args["server"]), str(self._options["state_dir"])]
                self._kinds.put(self._host, {"store": store, "names": sorted(carry["offer"]["live"]["keys"])})
        return result

    def _founders(self) -> list[str]:
        """Of the hosts that share this one's identity, the first with each set of key types."""
        own = self._kinds.get(self._host)
        if own is None:
            return [self._host]
        first: dict[str, str] = {}
        for host in [*self._vars["ansible_play_batch"], self._host]:
            if (kind := self._kinds.get(host)) and kind["store"] == own["store"]:
                first.setdefault(" ".join(kind["names"]), host)
        return list(first.values())

    def _store(self) -> Result:
        offers = [offer for host in self._founders() if (offer := self._offers.get(host))]
        result, carry = self._ask("store", offers=offers or [self._posted(self._offers)])
        self._keys.put(self._host, carry.get("keys"))
        return result

    def _restore(self) -> Result:
        try:
            return self._ask("restore", offer=self._posted(self._offers), keys=self._posted(self._keys))[0]
        finally:
            self._forget()

    def _posted(self, box: Mailbox) -> Any:
        if (value := box.get(self._host)) is None:
            raise AnsibleError("An earlier task of the role persist_hostkeys did not succeed for this host.")
        return value

    def _forget(self) -> None:
        for box in (self._kinds, self._offers, self._keys):
            box.remove(self._host)
