"""Opening a recording on the controller. Private to this collection."""

from __future__ import annotations

from typing import Any

from ..module_utils import _recording
from ..module_utils._host import Host
from ..module_utils._settings import BadSetting, Settings, check_spec
from . import _files
from ._options import Options

MAX_RECORDING_MIB = 64


def load(path: str, overrides: dict[str, Any]) -> tuple[Host, Settings]:
    try:
        host, options = _recording.load(_files.read_json(path, MAX_RECORDING_MIB), overrides)
        typed = Options(check_spec(), options, {}, lambda value: value).given()
    except ValueError as error:
        raise BadSetting("replay", f"names {path}, which {error}") from None
    return host, Settings.of(typed)
