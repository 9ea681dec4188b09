# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

import time
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.utils.display import Display

from ..module_utils import _versions
from ..module_utils._model import READY, UNREACHABLE, excerpt, fail
from ..module_utils._settings import HEALTH, PLAN, UPGRADE, Settings, check_spec
from ..module_utils._verdict import Outcome
from ..plugin_utils import _comparison, _results, _rollout, _unchecked
from ..plugin_utils._checking import CheckingAction
from ..plugin_utils._options import Options
from ..plugin_utils._results import Result
from ..plugin_utils._rollout import Rollout, State

POLL = 5
STEPS = ("plan", "admit", "begin", "gate", "upgraded", "wait", "verify", "failed", "rolled_back", "outcome")
OUTCOME = "upgrade.outcome"


class ActionModule(CheckingAction):
    """Each step is a method, which changes `self.state` and returns what the role needs to go on."""

    def spec(self) -> dict[str, dict[str, Any]]:
        own: dict[str, dict[str, Any]] = {
            "step": {"type": "str", "choices": list(STEPS)},
            "task": {"type": "str"},
            "error": {"type": "dict"},
        }
        return {**_rollout.spec(), **own}

    def act(self, options: Options, variables: dict[str, Any]) -> dict[str, Any]:
        self.options, self.variables, self.rollout = options, variables, Rollout(options)
        host = variables["inventory_hostname"]
        self.state = self.rollout.load(host)
        returned: dict[str, Any] = getattr(self, f"_{options['step']}")()
        if not self._task.check_mode and options["step"] not in ("plan", "outcome"):
            try:
                self.rollout.save(host, self.state)
            except OSError as error:
                raise AnsibleActionFail(
                    f"The upgrade's state cannot be saved in {self.rollout.folder}: {error}"
                ) from None
        return returned

    def _check(self, **arguments: Any) -> Result:
        """These arguments win over any variable, so that no -e can soften a gate's profile."""
        self.forget_connection()
        options = Options(check_spec(), arguments, self.variables, self._templar.template)
        return _results.essentials(self.verdict(options, self.variables))

    def _fail(self, result: Result) -> dict[str, Any]:
        self.state.stage, self.state.result = _rollout.FAILED, result
        return {"failed": True, "msg": result["error_messages"], "noted": True}

    def _with_error(self, result: Result, message: str, fix: str) -> Result:
        earlier = [one for event in result["events"] if event["check"] == OUTCOME for one in event["findings"]]
        findings = [
            *(fail(one["subject"], one["message"], one["fix"]) for one in earlier),
            fail("the host", message, fix),
        ]
        return _results.amended(result, [Outcome(OUTCOME, findings)], Settings())

    def _plan(self) -> dict[str, Any]:
        self.rollout.validate()
        self.rollout.batches([], self.variables["groups"])
        if self.state.stage == _rollout.DONE and self.state.result:
            return self.state.result
        return self._check(profile=PLAN)

    def _admit(self) -> dict[str, Any]:
        state, result = self.state, _results.essentials(self.variables["npu_health_result"])
        if state.stage == _rollout.DONE:
            return {}
        running = result.get("facts", {}).get("driver") or ""
        is_current = _versions.same(running, self.rollout.target or "") and not self.options["reinstall"]
        if state.progress != _rollout.UNTOUCHED:
            state.stage = _rollout.WAITING if result.get("facts") else _rollout.BLOCKED
        elif result["verdict"] != READY:
            state.stage = _rollout.BLOCKED
        else:
            state.stage = _rollout.CURRENT if is_current and not state.snapshot else _rollout.WAITING
        state.result = result
        if self._task.check_mode and state.stage == _rollout.WAITING:
            Display().display(f"{self.variables['inventory_hostname']} would be upgraded to {self.rollout.target}")
        return {}

    def _begin(self) -> dict[str, Any]:
        self.state.stage = _rollout.WORKING
        if self.state.progress == _rollout.UNTOUCHED:
            self.state.progress = _rollout.STOPPED
        return {
            **self.rollout.task_files(),
            "reboot": self.options["reboot"],
            "return_wait": int(self.options["return_wait"]),
        }

    def _gate(self) -> dict[str, Any]:
        """A host that an earlier run upgraded only has to be idle, for its reboot."""
        state, planned = self.state, self.state.result or _unchecked.no_verdict()
        upgraded = state.progress == _rollout.UPGRADED
        if upgraded:
            state.result = self._check(profile=UPGRADE, select=["idle.processes", "idle.containers"])
        elif planned["verdict"] == READY:
            state.result = self._check(profile=UPGRADE)
        passed = (state.result or planned)["verdict"] == READY
        if passed and not upgraded:
            state.snapshot, state.progress = state.snapshot or state.result, _rollout.UPGRADING
        if not passed:
            state.stage = _rollout.BLOCKED
        # Work is not started on a half-installed driver.
        return {
            "passed": passed,
            "upgrade": passed and not upgraded,
            "start_again": not passed and state.progress != _rollout.UPGRADING,
        }

    def _upgraded(self) -> dict[str, Any]:
        self.state.progress = _rollout.UPGRADED
        return {}

    def _wait(self) -> dict[str, Any]:
        expected = len((self.state.snapshot or {}).get("facts", {}).get("chips", []))
        end = time.monotonic() + self.options["return_wait"]
        while True:
            chips = (
                self._check(profile=HEALTH, select=["smi.responds"], skip=[], record=False)
                .get("facts", {})
                .get("chips", [])
            )
            if sum(chip["health"] != "UNKNOWN" for chip in chips) >= max(expected, 1):
                return {}
            if time.monotonic() >= end:
                break
            time.sleep(min(POLL, max(0, end - time.monotonic())))
        message = f"did not have its {expected} chips back within {self.options['return_wait']:g} s of the upgrade"
        return self._fail(self._with_error(self._compared(), message, "Look at its console and at dmesg."))

    def _compared(self) -> Result:
        after = self._check(profile=HEALTH)
        findings = (
            _comparison.worse(self.state.snapshot or after, after, self.rollout.target) if after.get("facts") else []
        )
        summary = "nothing got worse" if after.get("facts") else "the chips could not be read"
        outcome = Outcome(_comparison.CHECK, findings, summary, applies=bool(after.get("facts")))
        return _results.amended(after, [outcome], Settings())

    def _verify(self) -> dict[str, Any]:
        result = self._compared()
        if result["verdict"] == READY and not result.get("facts"):
            result = self._with_error(result, "could not be compared", "Do not skip the smi checks in an upgrade.")
        if result["verdict"] != READY:
            return self._fail(result)
        self.state.stage, self.state.result = _rollout.DONE, result
        return {}

    def _failed(self) -> dict[str, Any]:
        """Also called when the tasks that answer a failure fail in their turn."""
        state, error = self.state, self.options["error"]
        if not error.get("noted"):
            reason = f"the task '{self.options['task']}': {excerpt(str(error.get('stderr') or error.get('msg')))}"
            fix = "Read that task's error above, mend it and run the playbook again."
            state.result = self._with_error(state.result or _unchecked.no_verdict(), f"failed in {reason}", fix)
        state.stage = _rollout.FAILED
        touched = state.progress in (_rollout.UPGRADING, _rollout.UPGRADED)
        return {"start_again": not touched, "roll_back": touched and bool(self.options["rollback_tasks"])}

    def _rolled_back(self) -> dict[str, Any]:
        """Or had its work started again. The next run takes it from the start."""
        reached = (self.state.result or {}).get("verdict") != UNREACHABLE
        if reached and (self.state.progress != _rollout.UPGRADED or self.state.stage == _rollout.FAILED):
            self.state.progress = _rollout.UNTOUCHED
        return {}

    def _outcome(self) -> dict[str, Any]:
        state = self.state
        if self._task.check_mode:
            state = State(_rollout.CURRENT, result=_results.essentials(self.variables["npu_health_result"]))
        result = state.result or _unchecked.no_verdict()
        if state.stage == _rollout.WAITING:
            result = self._with_error(
                result, "was not upgraded: the rollout stopped", "Mend the failed hosts and run again."
            )
        elif state.stage == _rollout.WORKING:
            result = self._with_error(result, "was lost in the middle of its tasks", "Bring it back and run again.")
        elif state.stage == _rollout.BLOCKED and state.progress == _rollout.UPGRADING:
            result = self._with_error(
                result, "was left with its upgrade half done", "Its work is stopped. Mend it and run again."
            )
        stage = {} if self._task.check_mode else {"upgrade": state.stage}
        return {**result, **stage, "stop": result["verdict"] != READY}
