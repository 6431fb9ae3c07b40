"""What the role's tasks pass to each other, under a real ansible-playbook."""

import json
import os
import signal
import subprocess

import pytest

from lab import CHECKOUT

SECRET = "the-munge-key-of-this-test"
# It is loaded as the role's own actions are.
ACTION = f"""
import os, sys, types
from ansible.plugins.action import ActionBase

package = sys.modules.setdefault("slurmwright_plugin_utils", types.ModuleType("slurmwright_plugin_utils"))
package.__path__ = [{str(CHECKOUT / "plugins/plugin_utils")!r}]
from slurmwright_plugin_utils.mailbox import Mailbox

class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        box, args = Mailbox("test"), self._task.args
        if "put" in args:
            box.put(task_vars["inventory_hostname"], args["put"])
        if "kill" in args:
            os.killpg(os.getpgid(os.getppid()), args["kill"])
        return {{"failed": "expect" in args and box.values() != args["expect"]}}
"""


def play(folder, tasks, strategy="linear"):
    (folder / "action_plugins").mkdir()
    (folder / "action_plugins/box.py").write_text(ACTION)
    (folder / "tasks.json").write_text(json.dumps(tasks))
    plays = [
        {"hosts": "all", "gather_facts": False, "strategy": strategy, "tasks": [{"box": {"put": SECRET}}]},
        {"hosts": "a", "gather_facts": False, "tasks": [{"ansible.builtin.include_tasks": "tasks.json"}]},
    ]
    (folder / "play.json").write_text(json.dumps(plays))
    return subprocess.run(
        ["ansible-playbook", "--inventory=a,b", "--connection=local", "play.json"],
        cwd=folder,
        env=os.environ | {"ANSIBLE_LOCAL_TEMP": str(folder / "tmp")},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        start_new_session=True,
        check=False,
        timeout=120,
    )


@pytest.mark.parametrize("strategy", ["linear", "free"])
def test_a_later_task_reads_what_every_host_put(tmp_path, strategy):
    result = play(tmp_path, [{"box": {"expect": [SECRET, SECRET]}}], strategy)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_run_leaves_no_readable_secret(tmp_path, ending):
    result = play(tmp_path, [{"box": {"kill": int(ending)}}])

    left = [path for path in (tmp_path / "tmp").rglob("*") if path.is_file()]
    assert result.returncode == -ending, result.stdout + result.stderr
    assert {path.name for path in left} >= {"a", "b"}
    assert [path for path in left if SECRET.encode() in path.read_bytes()] == []
