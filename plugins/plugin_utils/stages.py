"""The role's tasks. Each takes a host's part out of the mailbox, calls one module, and posts what comes back."""

from __future__ import annotations

import json
import platform
import subprocess
import time
from typing import Any

from ansible import constants
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase
from ansible.utils.unsafe_proxy import wrap_var

from .mailbox import Mailbox
from .native import NativeAction, Result, parse_answer, show
from .program import available_programs
from .variables import DATABASE, PREFIX, Variables

REPORT_ONLY = [{"name": "report", "kind": "report", "title": "Report", "host": ""}]
SECONDS_BETWEEN_REMINDERS = 30


class StageAction(NativeAction):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        ActionBase.run(self, tmp, task_vars)
        self._vars = task_vars or {}
        self._host = str(self._task.delegate_to or self._vars["inventory_hostname"])
        stage = self._task.args["stage"]
        stages = {
            "validate": self._validate,
            "observe": self._observe,
            "plan": lambda: self._plan(self._gather_observations()),
            "stand_in": lambda: self._plan(Mailbox("run").get("seen"), may_hand_over=False),
            "report": self._report,
        }
        return stages[stage]() if stage in stages else self._wave(stage)

    def _ask(self, module: str, arguments: Result) -> Result:
        """A host that fails or cannot be reached stays in the play, so that it can be diagnosed and rolled back."""
        try:
            return self.call(module, arguments | {"_role": {"host": self._host, "prefix": PREFIX}}, self._vars)
        except AnsibleError as error:
            lost = {"unreachable": isinstance(error, AnsibleConnectionFailure), "error": str(error)}
            return {"failed": True, "msg": f"{self._host}: {error}", "carry": {"outcome": lost}}

    def _post_outcome(self, host: str, stage: str, carry: Result) -> None:
        outcome = {"host": host, "wave": stage} | carry.get("outcome", {})
        if "diagnostics" in carry:
            outcome["diagnostics"] = [each | {"hosts": each["hosts"] or [host]} for each in carry["diagnostics"]]
        box = Mailbox("run/outcomes")
        box.put(host, [*(box.get(host) or []), outcome])

    def _controller_variables(self) -> Variables:
        own = Variables(self, self._vars)
        return own.of(str(own.get("slurm_control_host")))

    def _validate(self) -> Result:
        program = available_programs().get(platform.machine()) if platform.system() == "Linux" else None
        if program is None:
            return {"skipped": True, "msg": "No program runs on this machine. runtime.yml makes the same checks."}
        arguments = self._controller_variables().for_cluster()
        arguments |= {"inventory_only": True, "play_hosts": self._vars["ansible_play_hosts_all"]}
        data = self.with_run_settings("slurm_plan", arguments | {"_role": {"prefix": PREFIX}})
        done = subprocess.run([program.path, "slurm_plan"], input=data, capture_output=True, check=False)
        result = parse_answer({"rc": done.returncode, "stdout": done.stdout.decode(), "stderr": done.stderr.decode()})
        self.show_report(result)
        return {key: result[key] for key in ("changed", "failed", "msg", "diagnosis", "warnings") if key in result}

    def _observe(self) -> Result:
        if str(self._task._role._play.strategy).rpartition(".")[2] in ("free", "host_pinned"):
            raise AnsibleError("The role orders its work across hosts, which needs Ansible's linear strategy.")
        available_programs()  # without one, no host has anything to say
        result = self._ask("slurm_info", Variables(self, self._vars).for_host())
        carry = result.pop("carry", {})
        Mailbox("seen").put(self._host, carry.pop("observation", None))
        Mailbox("notes").put(self._host, carry)
        return as_data(result)

    def _gather_observations(self) -> Result:
        by_text: dict[str, list[str]] = {}
        for host, text in Mailbox("seen").texts().items():
            by_text.setdefault(text, []).append(host)
        Mailbox("seen").clear()
        Mailbox("run").clear()
        lost = by_text.pop("null", [])
        observations = [json.loads(text) | {"hosts": hosts} for text, hosts in by_text.items()]
        return {"observations": observations, "unreachable": lost}

    def _plan(self, seen: Result, may_hand_over: bool = True) -> Result:
        def hosts_with(duty: str) -> list[str]:
            return [host for each in seen["observations"] if each["duties"][duty] for host in each["hosts"]]

        try:
            variables = self._controller_variables()
            arguments = variables.for_cluster() | seen
            arguments["databases"] = {host: variables.of(host).pick(DATABASE) for host in hosts_with("database")}
            arguments["templates"] = variables.render_templates()
            result = self._ask("slurm_plan", arguments | {"play_hosts": self._vars["ansible_play_hosts_all"]})
        except AnsibleError as error:
            result = {"failed": True, "msg": str(error)}
        carry = result.pop("carry", {})
        backups = [host for host in hosts_with("control") if host != self._host]
        if carry.get("outcome", {}).get("unreachable") and backups and may_hand_over:
            Mailbox("run").put("seen", seen)
            return {"waves": [{"name": "stand_in", "kind": "stand_in", "host": backups[0]}]}
        unreachable = sorted(set(seen["unreachable"]) - set(carry.get("asleep", [])))
        for host in unreachable:
            self._post_outcome(host, "observe", Mailbox("notes").get(host))
        lines = [*result.pop("plan", []), *(f"at risk: {risk}" for risk in result.get("at_risk", []))]
        if lines and (self._task.check_mode or not result.get("failed")):
            show(lines)
        if result.get("failed"):
            return self._fail_everyone(result, carry) | {"waves": REPORT_ONLY}
        if result["waves"]:
            self._post(carry)
        elif unreachable:  # in check mode
            for host in unreachable:
                lost = Mailbox("notes").get(host).get("outcome", {})
                Mailbox("run/verdicts").put(host, {"msg": lost.get("error", "The host cannot be observed.")} | lost)
            result["waves"] = REPORT_ONLY
        return result

    def _fail_everyone(self, result: Result, carry: Result) -> Result:
        self.show_report(result)
        Mailbox("run/orders").clear()
        Mailbox("run/verdicts").put_for(list(self._vars["ansible_play_batch"]), {"msg": result["msg"]})
        if carry.get("outcome", {}).get("unreachable"):
            Mailbox("run/verdicts").put(self._host, {"msg": result["msg"], "unreachable": True})
        return as_data(result)

    def _post(self, carry: Result) -> None:
        for assignment in carry.get("assignments", []):
            Mailbox(f"run/orders/{assignment['wave']}").put_for(assignment["hosts"], assignment["order"])
        for withdrawal in carry.get("withdraw", []):
            orders = Mailbox(f"run/orders/{withdrawal['wave']}")
            orders.remove(withdrawal["host"]) if withdrawal["host"] else orders.clear()
        for verdict in carry.get("verdicts", []):
            Mailbox("run/verdicts").put_for(verdict.pop("hosts"), verdict)
        if carry.get("facts"):
            Mailbox("run").put("facts", carry["facts"])

    def _wave(self, wave: str) -> Result:
        orders = Mailbox(f"run/orders/{wave}")
        order = orders.get(self._host)
        if order is None:
            return {"skipped": True}
        judges = wave in ("verify", "confirm")
        outcomes = Mailbox("run/outcomes")
        earlier = (
            [one for all_of_host in outcomes.values() for one in all_of_host] if judges else outcomes.get(self._host)
        )
        note = (Mailbox("notes").get(self._host) or {}).get("note")
        arguments = {
            "wave": wave,
            "order": order,
            "earlier": earlier,
            "note": note,
            "facts": Mailbox("run").get("facts"),
        }
        result = self._apply_until_done(arguments)
        carry = result.pop("carry", {})
        self._post({"withdraw": order["after_failure"]} | carry if result.get("failed") else carry)
        self._post_outcome(self._host, wave, carry)
        orders.remove(self._host)
        if judges and result.get("failed"):
            # With no word from the controller, each host's own is all there is.
            show(
                [
                    one["summary"].replace("{hosts}", each["host"])
                    for each in earlier
                    for one in each.get("diagnostics", [])
                ]
            )
            return self._fail_everyone(result, carry) | {"trouble": True}
        if judges:
            self.show_report(result)
            if not carry["assignments"]:
                Mailbox("run/orders").clear()
        if carry.get("wrote_facts") and not self._task.delegate_to:
            local = dict(self._vars.get("ansible_local", {})) | {"slurm": arguments["facts"]}
            result["ansible_facts"] = {"ansible_local": wrap_var(local)}
        return as_data(result)

    def _apply_until_done(self, arguments: Result) -> Result:
        """A drain comes back every few seconds, to say what it waits for."""
        began = reminded = time.monotonic()
        shown = None
        while True:
            waited = int(time.monotonic() - began)
            result = self._ask("slurm_apply", arguments | {"waited": waited})
            waiting_for = result.get("carry", {}).get("waiting_for")
            if not waiting_for or result.get("failed"):
                return result
            if waiting_for != shown or time.monotonic() - reminded > SECONDS_BETWEEN_REMINDERS:
                shown, reminded = waiting_for, time.monotonic()
                show([f"draining for {int(reminded - began)} s: {line}" for line in shown], constants.COLOR_CHANGED)

    def _report(self) -> Result:
        verdict = Mailbox("run/verdicts").get(self._host)
        if verdict is None:
            return {"changed": False}
        return {"unreachable" if verdict.get("unreachable") else "failed": True, "msg": wrap_var(verdict["msg"])}


def as_data(result: Result) -> Result:
    """Until the report, a failure is only data."""
    return {key: value for key, value in result.items() if key not in ("failed", "report")}
