"""Runs a native module on a host. The program is sent once, and each later task is one round trip."""

from __future__ import annotations

import contextlib
import json
import shlex
from collections.abc import Mapping
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.utils.display import Display

from .internals import Internals, wrap_var
from .plays import who_plays
from .program import USE_THE_ARCHIVE, Program, available_programs

Result = dict[str, Any]

MISSING = "slurmwright is missing for "
NOT_KEPT = "slurmwright was not kept"
# The first that the effective user owns and may execute from. Root never runs what a login user could rewrite.
CACHE_FOLDERS = '/var/cache/slurmwright "$HOME/.ansible/slurmwright" "/run/slurmwright" "/var/tmp/slurmwright-$(id -u)"'
# coreutils' sha256sum would take twice as long, and this runs for every task.
IS_INTACT = '[ -O "$d" ] && [ -x "$f" ] && [ "$(b2sum -l 256 <"$f")" = "$h  -" ]'


def plain(value: Any) -> Any:
    """For values that JSON lacks: dates, vaulted text, and Ansible's own containers."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return list(value) if isinstance(value, (set, tuple, range)) else str(value)


def show(lines: list[str], color: str | None = None) -> None:
    """Print lines as lines, which no result can do under Ansible's default callback."""
    beside_json = "json" in str(constants.DEFAULT_STDOUT_CALLBACK)
    Display().display("\n".join(lines), color=color, stderr=beside_json)


class NativeAction(Internals):
    """The action of the module that the task names."""

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        super().run(tmp, task_vars)
        result = self.call(self._task.action.rpartition(".")[2], dict(self._task.args), task_vars or {})
        self.show_report(result)
        return result

    def show_report(self, result: Result) -> None:
        if result.get("report") and not self._task.no_log:
            show(result["report"], constants.COLOR_ERROR)

    def with_run_settings(self, module: str, arguments: Result) -> bytes:
        settings = {
            "_ansible_module_name": module,
            "_ansible_check_mode": bool(self._task.check_mode),
            "_ansible_diff": bool(self._task.diff),
            "_ansible_verbosity": Display().verbosity,
            "_by": who_plays(),
        }
        text = json.dumps(arguments | settings, default=plain, ensure_ascii=False)
        return text.encode(errors="replace")

    def call(self, module: str, arguments: Result, task_vars: dict[str, Any]) -> Result:
        programs = available_programs()
        folder = self._templar.template(task_vars.get("slurmwright_cache_dir", ""))
        folders = shlex.quote(f"{folder}/slurmwright") if folder else CACHE_FOLDERS
        choose = "".join(f"{name}) h={program.digest};; " for name, program in programs.items())
        # Without exec, since ssh reports a killed command as a lost connection.
        run = f'{self.environment_prefix()} "$f" {module}; exit'
        script = (
            f'm=$(uname -m); case $m in {choose}*) h=none;; esac; for d in {folders}; do f="$d/slurmwright-$h"; '
            f'if {IS_INTACT}; then {run}; fi; done; cat >/dev/null; echo "{MISSING}$m"'
        )
        data = self.with_run_settings(module, arguments)
        answer = self.execute(script, data)
        if says(answer, MISSING):
            machine = answer["stdout"].split(MISSING)[1].strip()
            if machine not in programs:
                raise AnsibleError(f"There is no Slurmwright program for this host's {machine}. {USE_THE_ARCHIVE}")
            answer = self._send_and_run(programs[machine], folders, run, data)
        return parse_answer(answer)

    def _send_and_run(self, program: Program, folders: str, run: str, data: bytes) -> Result:
        """In one round trip: dd takes the program off the input, and leaves the arguments there."""
        packed = program.packed()
        script = (
            f'h={program.digest}; lack="no folder is writable and allows programs"; '
            f'for d in {folders}; do f="$d/new-$$"; '
            'if (umask 077; mkdir -p "$d" && [ -O "$d" ] && chmod 700 "$d" && echo >"$f" && chmod 700 "$f") '
            '2>/dev/null && [ -x "$f" ]; then '
            f'dd bs=64k count={len(packed)} iflag=count_bytes,fullblock status=none | gzip -d >"$f" '
            f'&& {IS_INTACT} && mv -f "$f" "$d/slurmwright-$h" || {{ rm -f "$f"; lack=; break; }}; '
            'find "$d" -name "slurmwright-*" -mtime +30 -delete; '
            '[ ! -e /sys/fs/selinux/enforce ] || PATH=$PATH:/usr/sbin:/sbin restorecon -RF "$d" 2>/dev/null; '
            f'f="$d/slurmwright-$h"; {run}; fi; rm -f "$f" 2>/dev/null; done; '
            f'cat >/dev/null; echo "$lack" >&2; echo "{NOT_KEPT}"'
        )
        answer = self.execute(script, packed + data)
        if says(answer, NOT_KEPT):
            said = (answer["stderr"] or answer["stdout"].replace(NOT_KEPT, "")).strip()
            raise AnsibleError(
                f"Cannot keep the Slurmwright program on this host: {said}. "
                "Set slurmwright_cache_dir to a folder with free space, on a file system without noexec."
            )
        return answer


def says(answer: Result, words: str) -> bool:
    """Whether the shell has printed them in place of the program's answer."""
    return words in answer["stdout"] and '{"' not in answer["stdout"]


def without_internal_keys(result: Result) -> Result:
    """Ansible obeys these in an action's result, so a host could add hosts, or choose the Python of later tasks."""
    kept = {key: value for key, value in result.items() if not key.startswith(("_ansible_", "add_host", "add_group"))}
    if facts := kept.get("ansible_facts"):
        kept["ansible_facts"] = {key: value for key, value in facts.items() if "discovered_interpreter_" not in key}
    return kept


def parse_answer(answer: Result) -> Result:
    for line in reversed(answer["stdout"].split("\n")):
        if line.startswith('{"'):
            with contextlib.suppress(ValueError):
                result = without_internal_keys(json.loads(line))
                carry = {"carry": result.pop("carry")} if "carry" in result else {}
                # What a host returns is never evaluated as a template.
                return dict(wrap_var(result)) | carry
    said = (answer["stderr"] or answer["stdout"]).strip()[-500:]
    if "GLIBC" in said or "Exec format error" in said:
        raise AnsibleError(
            f"This host cannot load the program that was built on the control machine. {USE_THE_ARCHIVE}"
        )
    status = answer["rc"]
    ending = f"was killed by signal {status - 128}" if status > 128 else f"ended with status {status}"
    raise AnsibleError(f"The Slurmwright program {ending}, and gave no answer. {said}")
