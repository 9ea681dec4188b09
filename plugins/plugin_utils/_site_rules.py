"""The operator's own rules, checked on the controller and put into one form. Private to this collection."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable
from datetime import date
from typing import Any

from ..module_utils import _catalog
from ..module_utils._model import FAIL, WARN
from ..module_utils._settings import PROFILES, BadSetting, Settings
from . import _waivers
from ._entries import as_list, entry_of

SITE_KEYS = {
    "name": True,
    "command": True,
    **dict.fromkeys(("exit_code", "output", "fix", "profiles", "severity"), False),
}


def prepared(given: dict[str, Any], host: str) -> dict[str, Any]:
    """The options as the module takes them. Raises BadSetting."""
    readers: dict[str, Callable[[Any], Any]] = {
        "site_checks": _site_checks,
        "severity": lambda severities: {str(id).strip().lower(): _severity(value) for id, value in severities.items()},
        "waivers": lambda source: _waivers.load(source, date.today()),
    }
    options = dict(given)
    for option, read in readers.items():
        if option in options:
            try:
                options[option] = read(options[option])
            except ValueError as error:
                raise BadSetting(option, str(error)) from None
    if "waivers" in options:
        options["waivers"] = _waivers.for_host(options["waivers"], host)
    return options


def validate(settings: Settings) -> None:
    """Every pattern has to match a check. A site's checks may be declared for other hosts only."""
    _catalog.choose(settings)
    patterns = {"severity": list(settings.severity or {}), "waivers": [one["check"] for one in settings.waivers or []]}
    for option, listed in patterns.items():
        _catalog.matching(option, [one for one in listed if not one.startswith("site.")], _catalog.known(settings))


def _severity(given: Any) -> str:
    severity = str(given).strip().lower()
    if severity not in (WARN, FAIL):
        raise ValueError(f"has the severity '{given}', expected warn or fail")
    return severity


def _site_checks(entries: Any) -> list[dict[str, Any]]:
    checks = [_site_check(given, f"check {n}") for n, given in enumerate(as_list(entries, "checks"), 1)]
    names = [check["name"] for check in checks]
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"has two checks named {name}")
    return checks


def _site_check(given: Any, where: str) -> dict[str, Any]:
    entry = entry_of(given, SITE_KEYS, where)
    name, command = str(entry["name"]).lower().removeprefix("site."), entry["command"]
    profiles = entry.get("profiles", PROFILES)
    profiles = [str(one).strip().lower() for one in (profiles.split(",") if isinstance(profiles, str) else profiles)]
    if not re.fullmatch(r"[\w-]+", name):
        raise ValueError(f"has the name '{name}' in {where}, expected letters, digits, _ and -")
    if not set(profiles) <= set(PROFILES):
        raise ValueError(f"has the profiles {profiles} in {where}, expected some of {', '.join(PROFILES)}")
    try:
        # YAML reads the programs true and false as booleans.
        words = (
            command
            if isinstance(command, list)
            else [command]
            if isinstance(command, bool)
            else shlex.split(str(command))
        )
        words = [str(word).lower() if isinstance(word, bool) else str(word) for word in words]
        output = re.compile(str(entry.get("output", ""))).pattern
        exit_code = int(str(entry.get("exit_code", 0)))
    except (ValueError, re.error) as error:
        raise ValueError(f"has a bad command, output or exit_code in {where}: {error}") from None
    if not words or (isinstance(command, str) and {"|", "&&", "||", ";", ">", "<"} & set(words)):
        raise ValueError(f"needs one command in {where}. No shell runs it: for a pipeline, write sh -c '...'")
    return {
        "name": name,
        "command": words,
        "exit_code": exit_code,
        "output": output,
        "fix": str(entry.get("fix", "Run it on the host.")),
        "profiles": profiles,
        "severity": _severity(entry.get("severity", FAIL)),
    }
