"""The lines that end a run. Private to this collection."""

from __future__ import annotations

from collections import Counter

from ..module_utils._model import count, printable
from . import _rollout
from ._causes import Cause
from ._host_ranges import abridged
from ._report import Report

SMALL_FLEET = 20  # up to here, every error is shown
FEW_ERRORS = 12
EXAMPLES = 3
MOST_WARNINGS = 8
STAGES = {
    _rollout.DONE: "upgraded",
    _rollout.EARLIER: "upgraded by an earlier run and not checked again",
    _rollout.CURRENT: "at the target already",
    _rollout.BLOCKED: "refused by a gate",
    _rollout.FAILED: "failed",
    _rollout.WORKING: "lost",
    _rollout.WAITING: "not begun",
}


def text(report: Report) -> str:
    stages = Counter(result["upgrade"] for result in report.hosts.values() if "upgrade" in result)
    upgrade = ", ".join(f"{stages[stage]} {words}" for stage, words in STAGES.items() if stages[stage])
    lines = [f"NPU health: {report.headline}", *[f"Upgrade: {upgrade}"] * bool(upgrade)]
    lines += cause_lines(report.causes, len(report.hosts))
    lines += [""] * bool(report.notes) + [f"Note: {note}" for note in report.notes]
    return "\n".join(map(printable, lines))


def cause_lines(causes: list[Cause], fleet_size: int) -> list[str]:
    errors = sum(len(cause.findings) for cause in causes if cause.blocks)
    whole = fleet_size <= SMALL_FLEET or errors <= FEW_ERRORS
    shown = causes[: sum(cause.blocks for cause in causes) + MOST_WARNINGS]
    lines = []
    for cause in shown:
        hosts = list(cause.hosts)
        lines += ["", f"{cause.kind.upper()} {cause.check}, {count(len(hosts), 'host')}: {abridged(hosts)}"]
        lines += [f"  {line}" for line in cause.examples(None if whole and cause.blocks else EXAMPLES)]
        lines += [f"  {cause.next_step}"]
    if len(shown) < len(causes):
        lines += ["", f"The reports have {len(causes) - len(shown)} more causes that do not block."]
    return lines
