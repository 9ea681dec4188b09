"""Taking one host through its steps. The role takes those that are Ansible tasks, and reports how they ended."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any, Protocol, cast

from ...module_utils._holds import steps
from ...module_utils._holds.holder import Held, Holder, Look
from ...module_utils._holds.steps import ENDED_WELL, FAILED, REFUSED
from ...module_utils._model import events, stages
from ...module_utils._model.description import Description
from ...module_utils._model.findings import Unseen
from ...module_utils._model.hold import Hold
from ...module_utils._model.options import HEALTH
from ...module_utils._model.result import HostResult
from ...module_utils._model.text import Text
from . import plan as plans
from .admission import held_by_another
from .progress import Progress

POLL = 5
NOT_REBOOTED = Text("was not rebooted, since its chips may be in use")
LET_IT_END = Text("Let that work end, or set npu_health_drain=true. Then run again.")
ABOUT_WORK = tuple(id for id in events.HOST_CHECKS if id.startswith("idle."))


class Check(Protocol):
    def __call__(
        self, profile: str, always: Sequence[str] = (), never: Sequence[str] = (), only: bool = False
    ) -> HostResult:
        """Check the host. With `only`, nothing runs but the checks in `always`."""


class Detached(Protocol):
    def __call__(self, call: str, mark: str, **arguments: Any) -> dict[str, Any]:
        """The result of a call that runs to its end on the host, whatever becomes of us. Raises Unseen."""


class Work:
    """Each public method returns the progress once the role has a step to take, or the run has left the host."""

    def __init__(self, progress: Progress, holder: Holder, check: Check, detached: Detached) -> None:
        self._progress, self._holder, self._check, self._detached = progress, holder, check, detached
        self._plan = progress.plan
        self.has_changed_the_host = False  # in a step of its own, and not by a task of the role

    def _new_hold(self, earlier: Hold | None, look: Look) -> Hold:
        raise NotImplementedError

    def _own_steps(self) -> dict[str, Callable[[], str]]:
        """Each says how it has ended. If the site has tasks for that step too, they follow."""
        raise NotImplementedError

    def _left(self, hold: Hold) -> Progress:
        """All that is said here has been written on the host."""
        raise NotImplementedError

    def take(self) -> Progress:
        progress = self._progress
        try:
            look = self._holder.when_free(self._plan.work)
        except Held as held:
            return held_by_another(progress, held)
        except Unseen as error:
            return self._lost(error, stages.FAILED if progress.earlier and progress.earlier.changed else stages.BLOCKED)
        if look.newest_mark != progress.seen_mark:  # another run has been here since the plan
            earlier = plans.earlier_attempt(look, None, self._plan)
        else:
            earlier = None if plans.has_succeeded(progress.earlier) else progress.earlier
        self._progress = progress._replace(stage=stages.WORKING, drained_at=time.time())
        hold = self._new_hold(earlier, look)
        return self._go_on(hold._replace(run=self._holder.run, mark=look.newest_mark), ENDED_WELL)

    def ended(self, note: str | None = None) -> Progress:
        if note:
            self._set_result(self._progress.result._replace(notes=[note]))
        return self._go_on(self._hold, ENDED_WELL)

    def refused(self, reason: Text) -> Progress:
        """By a scheduler."""
        is_release = self._hold.step == steps.RELEASE
        message = (
            Text("may still be drained: {reason}", reason=reason)
            if is_release
            else Text("could not be drained: {reason}", reason=reason)
        )
        self._say(message, Text("Fix that and run again."))
        return self._go_on(self._hold, REFUSED)

    def not_rebooted(self, idle: HostResult) -> Progress:
        """Work began on it after its gate, while it waited for the rest of its batch."""
        self._set_result(self._progress.result.with_events(list(idle.events)))
        self._say(NOT_REBOOTED, LET_IT_END)
        return self._go_on(self._hold, REFUSED)

    def failed(self, task: str, output: str, may_still_run: bool) -> Progress:
        self._say(
            Text("failed in the task '{task}': {output}", task=task, output=output), Text("Fix that and run again.")
        )
        if may_still_run:
            try:
                self._holder.when_free(self._plan.work)
            except Held as held:
                return self._progress.with_trouble(held.finding)._replace(stage=stages.FAILED)
            except Unseen as error:
                return self._lost(error, stages.FAILED)
        return self._go_on(self._hold, FAILED)

    @property
    def _hold(self) -> Hold:
        """Only for the steps after `take`."""
        return cast(Hold, self._progress.hold)

    def _change_the_hold(self, **changes: Any) -> None:
        """They are written on the host with the end of the step."""
        self._progress = self._progress._replace(hold=self._hold._replace(**changes))

    def _set_result(self, result: HostResult) -> None:
        self._progress = self._progress._replace(result=result)

    def _say(self, message: Text, fix: Text) -> None:
        self._progress = self._progress.saying(message, fix)

    def _go_on(self, hold: Hold, seen: str) -> Progress:
        own_steps = self._own_steps()
        try:
            while True:
                hold = steps.next_step(hold, seen)
                while hold.step and not (hold.step in own_steps or self._is_for_the_role(hold.step)):
                    hold = steps.next_step(hold)  # the site has no tasks for it, so there is nothing to write down
                hold = self._holder.save(hold, hold.mark, self._lease(hold))
                self._progress = self._progress._replace(hold=hold)
                if not hold.step:
                    return self._left(hold)
                step = hold.step
                seen = own_steps[step]() if step in own_steps else ENDED_WELL
                hold = self._hold
                if seen == ENDED_WELL and self._is_for_the_role(step):
                    return self._progress
        except Held as held:
            return held_by_another(self._progress, held)
        except Unseen as error:
            return self._lost(error, stages.FAILED)

    def _is_for_the_role(self, step: str) -> bool:
        return step in self._plan.files or step in plans.OF_THE_ROLE

    def _lease(self, hold: Hold) -> float:
        """A host also waits for the rest of its batch, whose jobs may take long to end."""
        if hold.is_over:
            return 0  # so that its record tells when it ended
        waits_for_jobs = steps.RELEASE in hold.undo and steps.STOP_WORK not in hold.done
        return self._plan.hold_lease + (self._plan.drain_wait if waits_for_jobs else 0)

    def _chips_return(self) -> bool:
        end = time.monotonic() + self._plan.return_wait
        while True:
            facts = self._check(HEALTH, ("smi.responds",), only=True).facts
            if facts and sum(chip.health != "UNKNOWN" for chip in facts.chips) >= self._expected_chips:
                return True
            if time.monotonic() >= end:
                return False
            time.sleep(min(POLL, max(0, end - time.monotonic())))

    @property
    def _expected_chips(self) -> int:
        before = Description.from_json(self._hold.snapshot)
        return len(before.chips) if before else 1

    def _health(self) -> HostResult:
        return self._check(HEALTH, events.SEES_THE_CHIPS, never=ABOUT_WORK)

    def _with_what_is_owed(self, progress: Progress, hold: Hold) -> Progress:
        if steps.START_WORK in hold.undo and steps.STOP_WORK in self._plan.files:
            progress = progress.saying(Text("still has its services stopped"))
        if steps.RELEASE in hold.undo:
            progress = progress.saying(Text("stays held, and its node is not released"))
        return progress

    def _lost(self, error: Unseen, stage: str) -> Progress:
        """Nothing more is done to a host on which we cannot write."""
        hold = self._progress.hold
        unreachable = self._check(HEALTH, ("smi.installed",), only=True).event("host.reachable")
        if unreachable:
            self._set_result(self._progress.result.with_events([unreachable]))
        progress = self._progress.with_trouble(error.as_failure())
        if hold:
            progress = progress.saying(
                Text("was left in the step '{step}', and nothing has been undone", step=hold.step)
            )
        return progress._replace(stage=stage)
