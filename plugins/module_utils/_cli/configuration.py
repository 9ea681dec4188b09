"""The command's settings: from its configuration file, from --set, and from a controller's request."""

from __future__ import annotations

import os
import re
import time
from collections import Counter
from typing import Any

from .._access import files
from .._checks.site import RUN_IT
from .._model.findings import FAIL, WARN
from .._model.options import FOR_THE_HOST, OPTIONS, PROFILES, TYPE_NAMES, BadInput, BadSetting, Option
from .._model.text import Text, excerpt

FILE = "/etc/npu-health/config.json"
PUBLIC_FILE = "/etc/npu-health/public.json"  # the same, without the commands of the site's checks
MAX_MIB = 64
BOOLEANS = {**dict.fromkeys(("true", "yes", "on", "1"), True), **dict.fromkeys(("false", "no", "off", "0"), False)}
TYPES = {"int": (int,), "float": (int, float), "bool": (bool,), "str": (str,), "list": (list,), "dict": (dict,)}
BESIDE_THE_SETTINGS = ("language", "quarantine_share")
DATE = r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])"
REQUIRED = object()
# The keys of an entry, each with its default and the form of its value.
WAIVER = {
    "check": (REQUIRED, Option("str")),
    "reason": (REQUIRED, Option("str")),
    "expires": (REQUIRED, Option("str", form=(DATE, Text("a date such as 2027-01-31")))),
    "expired": (None, Option("bool")),
    "subject": (None, Option("str")),
    "code": (None, Option("str")),
    "profiles": (None, Option("list", choices=PROFILES)),
}
SITE_CHECK = {
    "name": (REQUIRED, Option("str")),
    "command": (REQUIRED, Option("list")),
    "exit_code": (0, Option("int")),
    "output": ("", Option("str")),
    "fix": (RUN_IT, Option("str")),
    "profiles": (list(PROFILES), Option("list", choices=PROFILES)),
    "severity": (FAIL, Option("str", choices=(WARN, FAIL))),
    "for_root": (None, Option("bool")),
}


def load(path: str | None) -> dict[str, Any]:
    """The role writes the file in full. One that is written by hand may leave out whatever has a default."""
    if not (path or os.path.exists(FILE)):
        return {"settings": {}}
    if not (path or os.access(FILE, os.R_OK)):
        if not os.path.exists(PUBLIC_FILE):
            return {"settings": {}, "is_closed": True}
        path = PUBLIC_FILE
    try:
        stored = files.read_json(path or FILE, MAX_MIB, object_pairs_hook=_with_each_key_once)
        if not isinstance(stored, dict) or stored.get("format") != 1 or not isinstance(stored.get("settings"), dict):
            raise BadInput(Text('is not a configuration of npu.health. It needs "format": 1 and a mapping "settings"'))
        for name in stored.keys() - {"format", "settings", *BESIDE_THE_SETTINGS}:
            raise BadSetting(name, Text('has to be inside "settings"'))
        more = {name: _checked(name, OPTIONS[name], stored.get(name)) for name in BESIDE_THE_SETTINGS}
        return {
            "settings": settings_in(stored["settings"]),
            **{key: one for key, one in more.items() if one is not None},
        }
    except BadInput as error:
        raise BadSetting(path or FILE, error.problem) from None
    except BadSetting as error:
        raise BadSetting(path or FILE, Text("has a bad setting: {text}", text=error.text)) from None


def _with_each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, times in Counter(key for key, _value in pairs).items():
        if times > 1:
            raise BadInput(Text("has '{key}' twice", key=excerpt(key)))
    return dict(pairs)


def settings_in(given: dict[str, Any]) -> dict[str, Any]:
    """From JSON. Raises BadSetting."""
    settings = {name: _checked(name, _option(name), value) for name, value in given.items()}
    for name, keys in (("waivers", WAIVER), ("site_checks", SITE_CHECK)):
        if settings.get(name):
            settings[name] = [_entry(name, entry, keys) for entry in settings[name]]
    for waiver in settings.get("waivers") or ():
        waiver.update(subject=waiver.get("subject"), code=re.sub("^0X", "", waiver.get("code", "").upper()) or None)
        waiver["expired"] = waiver["expires"] < time.strftime("%Y-%m-%d")
    for severity in (settings.get("severity") or {}).values():
        _checked("severity", SITE_CHECK["severity"][1], str(severity))
    for site in settings.get("site_checks") or ():
        try:
            re.compile(site["output"])
        except (re.error, OverflowError, RecursionError):
            raise BadSetting("site_checks", Text("has an output that is not a regular expression")) from None
    return settings


def from_word(name: str, word: str) -> Any:
    """From the command line. Raises BadSetting."""
    option = _option(name)
    readers: dict[str, Any] = {"int": int, "float": float, "str": str, "list": lambda words: words.split(",")}
    readers["bool"] = lambda word: BOOLEANS[word.lower()]
    if option.type not in readers or option.elements == "dict":
        raise BadSetting(name, Text("cannot be given on the command line. The role npu.health.agent sets it"))
    try:
        return readers[option.type](word)
    except (ValueError, KeyError):
        raise BadSetting(name, _wrong_type(word, option)) from None


def _option(name: str) -> Option:
    if name == "waivers":
        return Option("list", elements="dict")
    if name in FOR_THE_HOST:
        return FOR_THE_HOST[name]
    if name.startswith("npu_health_"):
        raise BadSetting(name, Text("is not a setting. Leave out npu_health_ here"))
    raise BadSetting(name, Text("is not a setting"))


def _wrong_type(value: object, option: Option) -> Text:
    return Text("is '{value}', expected {expected}", value=excerpt(str(value)), expected=TYPE_NAMES[option.type])


def _checked(name: str, option: Option, value: Any) -> Any:
    if value is None:
        return None
    if type(value) not in TYPES[option.type]:
        raise BadSetting(name, _wrong_type(value, option))
    if option.type == "list" and option.elements == "str":
        value = list(map(str, value))
    option.validate(name, value)
    return value


def _entry(name: str, given: Any, keys: dict[str, tuple[Any, Option]]) -> dict[str, Any]:
    if not isinstance(given, dict) or not given.keys() <= keys.keys():
        raise BadSetting(name, Text("has an entry that is not a mapping with only the keys {keys}", keys=list(keys)))
    entry = {}
    for key, (default, option) in keys.items():
        value = _checked(f"{name}.{key}", option, given.get(key))
        if default is REQUIRED and not value:
            raise BadSetting(name, Text("has an entry without '{key}'", key=key))
        if name == "waivers" and (value == [] or not str(value).strip()):  # it would waive more than was meant
            raise BadSetting(name, Text("has an entry with an empty '{key}'", key=key))
        entry[key] = default if value is None else value
    return {key: value for key, value in entry.items() if value is not None}
