# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Give every host a verdict, whatever goes wrong on the way to it."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.utils.display import Display

from ..module_utils import _catalog
from ..module_utils._engine import Inspection
from ..module_utils._model import READY, count
from ..module_utils._settings import BadSetting, Settings, check_spec
from ..plugin_utils import _files, _replay, _site_rules, _unchecked
from ..plugin_utils._action import Action
from ..plugin_utils._options import Options


class ActionModule(Action):
    def spec(self) -> dict[str, dict[str, Any]]:
        return check_spec()

    def act(self, options: Options, variables: dict[str, Any]) -> dict[str, Any]:
        enforce = True
        try:
            enforce = options["enforce"]
            options.refuse_misspelt()
            given = _site_rules.prepared(options.given(), variables["inventory_hostname"])
            result = _replayed(given) if given.get("replay") else self._ask_host(given, variables)
            if "recording" in result:
                folder = Path(options["report_dir"], "recordings").absolute()
                result = _with_saved_recording(result, _files.host_file(folder, variables["inventory_hostname"]))
        except BadSetting as error:
            result = _unchecked.bad_setting(*options.explain(error))
        result["stop"] = enforce and result["verdict"] != READY
        if result["stop"]:
            result.update(failed=True, msg=f"{result['verdict']}: {count(len(result['error_messages']), 'error')}")
        return result

    def _ask_host(self, given: dict[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
        _site_rules.validate(Settings.of(given))  # refuse bad settings before any connection is made
        try:
            result = self.run_module("check", given, variables)
        except AnsibleConnectionFailure as error:
            return _unchecked.unreachable(variables.get("ansible_host", ""), str(error))
        except AnsibleError as error:  # a refused sudo, for one
            return _unchecked.module_failure({"msg": str(error)})
        return result if "verdict" in result else _unchecked.module_failure(result)


def _replayed(given: dict[str, Any]) -> dict[str, Any]:
    host, settings = _replay.load(given["replay"], given)
    _site_rules.validate(settings)
    return {**Inspection(settings, host).judge(_catalog.choose(settings)), "replayed": given["replay"]}


def _with_saved_recording(result: dict[str, Any], path: Path) -> dict[str, Any]:
    """A recording that cannot be saved does not change what was seen."""
    recording = result.pop("recording")
    try:
        _files.replace(path, json.dumps(recording, indent=1) + "\n")
    except OSError as error:
        Display().warning(f"The recording {path} could not be saved: {error.strerror}")
        return result
    return {**result, "recording": str(path)}
