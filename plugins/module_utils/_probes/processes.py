"""The processes that hold NPU nodes, and whose they are."""

from __future__ import annotations

import re
from typing import NamedTuple

from .._host import Host, probe
from .._model import Denied, Finding, Unseen
from . import driver


class Holders(NamedTuple):
    nodes: dict[int, list[str]]  # by pid
    gaps: list[Finding]


class Owner(NamedTuple):
    program: str
    user: str
    is_zombie: bool
    lineage: list[int]
    container_id: str | None


@probe
def holders(host: Host) -> Holders:
    found = host.ask("open_files", driver.NODE_PATTERN, changing=True)
    return Holders({pid: driver.in_order(set(paths)) for pid, paths in found["holders"]}, _gaps(host, found["closed"]))


def _gaps(host: Host, closed: list[int]) -> list[Finding]:
    if closed and not host.ask("is_root"):
        return [Denied("other users' processes", "may not be read, so the chips cannot be called idle").finding]
    # Hardened hosts close init even to root, and init does not compute.
    pids = [str(pid) for pid in closed if pid != 1]
    if not pids:
        return []
    subject = f"pid {', '.join(pids[:5])}" + (f" and {len(pids) - 5} more" if len(pids) > 5 else "")
    fix = "Run again with --become on the host itself; root needs CAP_SYS_PTRACE and no security module in its way."
    return [Unseen(subject, "may not be read even as root, so the chips cannot be called idle", fix).finding]


def owner(host: Host, pid: int) -> Owner | None:
    found = host.ask("process", pid, changing=True)
    if not found:
        return None
    container = re.search(r"(?<!conmon-)\b[0-9a-f]{64}\b", found["cgroups"])
    return Owner(
        program=found["name"],
        user=host.ask("user_name", found["uid"]),
        is_zombie=found["state"] == "Z",
        lineage=found["lineage"],
        container_id=container[0] if container else None,
    )
