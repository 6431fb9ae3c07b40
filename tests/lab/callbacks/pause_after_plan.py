"""Holds a play between its plan and whatever follows, for as long as a file exists. See `Site.play`."""

import os
import time
from pathlib import Path
from typing import Any

from ansible.plugins.callback import CallbackBase

PLAN = "Plan the way from the running cluster to the declared one"


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "pause_after_plan"

    has_planned = has_paused = False

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        if self.has_planned and not self.has_paused:
            self.has_paused = True
            pause = Path(os.environ["SLURMWRIGHT_PAUSE"])
            pause.touch()
            while pause.exists():
                time.sleep(0.02)
        self.has_planned = self.has_planned or task.name == PLAN
