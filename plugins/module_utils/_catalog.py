"""Every check, in the order of a host's events, and the choice among them. Private to this collection."""

from __future__ import annotations

from fnmatch import fnmatchcase

from ._check import Check
from ._checks import chip, driver, idle, pci, smi
from ._settings import BadSetting, Settings

CHECKS = tuple(
    member for group in (smi, chip, pci, driver, idle) for member in vars(group).values() if isinstance(member, Check)
)


def choose(settings: Settings) -> list[Check]:
    if settings.select:
        wanted = _matching("select", settings.select)
    else:
        wanted = {check.id for check in CHECKS if settings.profile in check.profiles}
    wanted -= _matching("skip", settings.skip or [])
    if not wanted:
        raise BadSetting("skip", "leaves no check to run")
    return [check for check in CHECKS if check.id in wanted]


def _matching(option: str, patterns: list[str]) -> set[str]:
    ids = [check.id for check in CHECKS]
    matched = set()
    for pattern in patterns:
        found = [id for id in ids if fnmatchcase(id, pattern.strip().lower())]
        if not found:
            raise BadSetting(option, f"has '{pattern}', which matches none of the checks {', '.join(ids)}")
        matched.update(found)
    return matched
