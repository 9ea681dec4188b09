"""Root must not run what another user could have put in place. Private to this collection."""

from __future__ import annotations

import os
import stat
from typing import Iterable

from ._model import Unseen


class Untrusted(Unseen):
    """A tool is there, and root may not run it."""


def require(tool: str) -> None:
    opening = _opening(os.path.abspath(tool))
    if opening:
        fix = f"See that the tool is genuine, then run: chown root {opening}; chmod go-w {opening}"
        raise Untrusted(tool, f"is not run as root, since other users can change {opening}", fix)


def is_trusted(path: str) -> bool:
    """What does not exist is not, since someone could yet make it."""
    try:
        return os.path.isabs(path) and not _opening(path)
    except OSError:
        return False


def joined(folders: Iterable[str]) -> str:
    """A search path of those that can be trusted."""
    return os.pathsep.join(filter(is_trusted, dict.fromkeys(folders)))


def _opening(path: str) -> str | None:
    """The first place on the way to it, links included, that other users can change. None unless we are root."""
    if os.geteuid():
        return None
    holder = os.path.dirname(path) if os.path.isfile(path) else None
    os.stat(path)  # raises for what is missing, and for a loop of links
    return (_walk(holder, passing=False) if holder else None) or _walk(path, passing=False)


def _walk(path: str, passing: bool) -> str | None:
    """A sticky folder such as /tmp may be passed through, since nobody can move root's entries in it."""
    parent, found = os.path.dirname(path), os.lstat(path)
    above = _walk(parent, passing=True) if parent != path else None
    if above:
        return above
    # In a user namespace the machine's root has another id, and still owns the root folder.
    if found.st_uid and found.st_uid != os.stat("/").st_uid:
        return path
    if stat.S_ISLNK(found.st_mode):
        target = os.path.join(parent, os.readlink(path).rstrip("/") or "/")
        return _walk(target, passing) if os.path.isdir(target) else _opening(target)
    writable = found.st_mode & stat.S_IWOTH or (found.st_mode & stat.S_IWGRP and found.st_gid)
    return path if writable and not (passing and found.st_mode & stat.S_ISVTX) else None
