"""Files on the controller. Private to this collection."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import quote


def replace_all(files: Iterable[tuple[Path, str]]) -> None:
    """All are written before any is put in place, so a full disk or an interrupt leaves the earlier ones whole."""
    drafts = {}
    try:
        for path, text in files:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = drafts[path] = path.with_name(f".{path.name}.{os.getpid()}")
            with draft.open("w", encoding="utf-8", errors="backslashreplace") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def read(path: str | Path, limit_mib: int) -> bytes:
    """The text of a ValueError reads on from the file's name."""
    try:
        size = os.stat(path).st_size
        if size > limit_mib << 20:
            raise ValueError(f"is larger than {limit_mib} MiB")
        if not os.path.isfile(path):
            raise ValueError("is not a file")
        return Path(path).read_bytes()
    except OSError as error:
        raise ValueError(f"cannot be read: {error.strerror}") from None


def read_json(path: str | Path, limit_mib: int) -> Any:
    content = read(path, limit_mib)
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"is not JSON: {error}") from None


def host_file(folder: Path, host: str) -> Path:
    """An inventory name may hold a slash."""
    return folder / f"{quote(host, safe=':@+,=')}.json"
