"""Opening a recording on the controller. Private to this collection."""

from __future__ import annotations

from typing import Any

from ..module_utils import _files, _recording
from ..module_utils._host import Host
from ..module_utils._settings import BadSetting, Settings, check_spec
from ._options import Options


def load(path: str, overrides: dict[str, Any]) -> tuple[Host, Settings]:
    try:
        host, options = _recording.load(_files.read_json(path, _recording.MAX_MIB), overrides)
        typed = Options(check_spec(), options, {}, lambda value: value).given()
    except ValueError as error:
        raise BadSetting("replay", f"names {path}, which {error}") from None
    return host, Settings.of(typed)
