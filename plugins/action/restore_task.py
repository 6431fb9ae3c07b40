"""Written by scripts/write-plugins. A classic role can import its own files only by path."""

import importlib
import sys
import types
from pathlib import Path

_folder = Path(__file__).resolve().parents[1] / "plugin_utils"
_package = sys.modules.setdefault("slurmwright_plugin_utils", types.ModuleType("slurmwright_plugin_utils"))
_package.__path__ = [str(_folder)]
_Action = importlib.import_module("slurmwright_plugin_utils.native").NativeAction


class ActionModule(_Action):  # type: ignore[misc, valid-type]
    pass
