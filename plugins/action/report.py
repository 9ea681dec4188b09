# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Gather the hosts' results, print the summary and write the reports."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleActionFail
from ansible.utils.display import Display

from ..module_utils._model import BLOCKED, READY, UNREACHABLE, printable, sentence
from ..module_utils._settings import check_spec
from ..plugin_utils import _files, _unchecked
from ..plugin_utils._action import Action
from ..plugin_utils._options import Options

RESULT_KEYS = ("verdict", "error_messages", "events", "replayed")


class ActionModule(Action):
    _requires_connection = False

    def spec(self) -> dict[str, dict[str, Any]]:
        return {"report_dir": check_spec()["report_dir"]}

    def act(self, options: Options, variables: dict[str, Any]) -> dict[str, Any]:
        hosts = _results(variables)
        verdicts = Counter(result["verdict"] for result in hosts.values())
        counts = {verdict: verdicts[verdict] for verdict in (READY, BLOCKED, UNREACHABLE)}
        lines = ["NPU health: " + ", ".join(f"{number} {verdict}" for verdict, number in counts.items())]
        for name, result in hosts.items():
            notes = [f"  {error}" for error in result["error_messages"]] + [
                f"  {finding.get('waived', 'warning')}, {sentence(event['check'], finding)}"
                for event in result["events"]
                for finding in event["findings"]
                if not finding["blocks"]
            ]
            lines += ["", f"{printable(name)}: {result['verdict']}", *notes] if notes else []
        Display().display("\n".join(lines))
        path = Path(options["report_dir"], "report.json").absolute()
        try:
            _files.replace(path, json.dumps({"format": 1, "hosts": hosts}, indent=1) + "\n")
        except OSError as error:
            raise AnsibleActionFail(f"{path} could not be written (npu_health_report_dir): {error.strerror}") from None
        Display().display(f"\nReport: {path}")
        return {"counts": counts, "report": str(path)}


def _results(variables: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    expected = variables["ansible_play_hosts_all"]
    # raw_get, because templating every variable of every host would take longer than the checks.
    stored = {
        host: variables["hostvars"].raw_get(host).get("npu_health_result")
        for host in dict.fromkeys([*variables["groups"]["all"], *expected])
    }
    if len(expected) == 1 and expected[0] in constants.LOCALHOST and any(stored.values()):
        expected = []  # a play on the controller that only reports on earlier plays
    wanted = set(expected)
    return {host: _complete(result) for host, result in stored.items() if result or host in wanted}


def _complete(result: Mapping[str, Any] | None) -> dict[str, Any]:
    if result and "verdict" in result:
        return {key: result[key] for key in RESULT_KEYS if key in result}
    return _unchecked.no_verdict((result or {}).get("msg"))
