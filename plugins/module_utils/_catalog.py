"""Every check, in the order of a host's events, and the choice among them. Private to this collection."""

from __future__ import annotations

from fnmatch import fnmatchcase

from ._check import Check
from ._checks import chip, chip_state, driver, idle, kernel, net, pci, site, smi, upgrade, versions
from ._settings import BadSetting, Settings

GROUPS = (smi, chip, chip_state, pci, driver, idle, kernel, versions, upgrade, net)
CHECKS = tuple(member for group in GROUPS for member in vars(group).values() if isinstance(member, Check))


def known(settings: Settings) -> list[Check]:
    return [*CHECKS, *map(site.as_check, settings.site_checks or [])]


def choose(settings: Settings) -> list[Check]:
    checks = known(settings)
    if settings.select:
        named = [pattern.strip().lower() for pattern in settings.select]
        # A check that is in no profile has to be asked for by its id.
        wanted = [check for check in matching("select", named, checks) if check.profiles or check.id in named]
    else:
        wanted = [check for check in checks if settings.profile in check.profiles]
    skipped = matching("skip", settings.skip or [], checks)
    wanted = [check for check in wanted if check not in skipped]
    if not wanted:
        raise BadSetting("skip" if settings.skip else "select", "leaves no check to run")
    return wanted


def matching(option: str, patterns: list[str], checks: list[Check]) -> list[Check]:
    matched = set()
    for pattern in patterns:
        found = [check.id for check in checks if fnmatchcase(check.id, pattern.strip().lower())]
        if not found:
            ids = ", ".join(check.id for check in checks)
            raise BadSetting(option, f"has '{pattern}', which matches none of the checks {ids}")
        matched.update(found)
    return [check for check in checks if check.id in matched]
