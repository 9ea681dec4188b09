"""Is anything using the chips?"""

from __future__ import annotations

from .._check import WHEN_IDLE, Facts, Findings, check
from .._model import Finding, NotApplicable, count, fail, warn
from .._probes import containers, processes, smi
from .._probes.smi_table import Chip, Process, chip_label

IDLE_HBM_MB = 6144  # idle chips were seen to keep up to 5,225


@check("idle.processes", WHEN_IDLE, waits=True)
def idle_processes(facts: Facts) -> Findings:
    """No process uses a chip.

    Reads: the process table of `npu-smi info`, and the links in `/proc/*/fd`, which takes root.
    Blocks: when a process is in the table or holds an NPU node open. Where the driver prints no process table, a
    chip under load is busy too.
    Cure: let the work end, or stop it.
    Settings: idle_wait
    Evidence: real captures; the test of open nodes is the vendor's installer's.
    """
    holders = facts.attempt(processes.holders)
    table = facts.attempt(smi.table)
    nodes = holders.nodes if holders else {}
    rows: dict[int, list[Process]] = {}
    for row in (table.processes or []) if table else []:
        rows.setdefault(row.pid, []).append(row)
    for pid in sorted({*rows, *nodes}):
        yield _busy_process(facts, pid, rows.get(pid, []), nodes.get(pid, []))
    if table and table.processes is None and not nodes:
        yield from filter(None, map(_under_load, table.chips))
    if table:
        yield from smi.gap(table)
    if holders:
        yield from holders.gaps
    return "no process uses a chip"


def _busy_process(facts: Facts, pid: int, rows: list[Process], nodes: list[str]) -> Finding:
    owner = facts.hint(processes.owner, pid)
    uses = []
    if rows:
        uses.append("runs on " + ", ".join(chip_label(row.npu, row.chip) for row in rows))
    if nodes:
        uses.append(f"holds {', '.join(nodes)} open")
    fix = "Let it finish, or stop it."
    if owner:
        container = _container_of(facts, owner)
        who = ", ".join(filter(None, (owner.program, f"user {owner.user}", container)))
        if owner.is_zombie:
            fix = "It is a zombie: end its parent, and reset the chip if it stays."
    else:
        who = f"{(rows and rows[0].name) or 'no name'}, owner not found"
    return fail(f"pid {pid} ({who})", " and ".join(uses), fix)


def _container_of(facts: Facts, owner: processes.Owner) -> str | None:
    running = facts.hint(containers.running)
    for container in running.containers if running else []:
        if container.id == owner.container_id or container.pid in owner.lineage:
            return container.label
    return f"container {owner.container_id[:12]}" if owner.container_id else None


def _under_load(chip: Chip) -> Finding | None:
    load = []
    if chip.aicore_percent:
        load.append(f"AICore at {chip.aicore_percent}%")
    if (chip.hbm_used_mb or 0) > IDLE_HBM_MB:
        load.append(f"{chip.hbm_used_mb} MB of HBM in use")
    fix = "This driver lists no processes. Find the job and let it finish, or stop it."
    return fail(chip.label, f"is under load: {', '.join(load)}", fix) if load else None


@check("idle.containers", WHEN_IDLE, waits=True)
def idle_containers(facts: Facts) -> Findings:
    """No running container was given a chip.

    Reads: the sockets of Docker and podman, and the OCI bundles of running podman, containerd and CRI-O containers.
    Blocks: when one has an NPU node by `--device`, mount, CDI or `ASCEND_VISIBLE_DEVICES`, or an engine's socket does
    not answer. Being privileged does not count. Before an upgrade, a Docker container that only mentions a node is a
    warning, since the vendor's installer searches `docker inspect` for the names.
    Cure: stop the container.
    Settings: idle_wait
    Evidence: real Docker, podman and containerd; the Ascend container runtime's source.
    """
    running = facts.get(containers.running)
    for container in running.containers:
        if container.devices:
            yield fail(container.label, f"was given {', '.join(container.devices)}", "Let it finish, or stop it.")
        elif container.mentions and facts.settings.before_upgrade:
            fix = "The vendor's installer may refuse to run while it does: stop it for the upgrade."
            yield warn(container.label, f"was given no chip but mentions {', '.join(container.mentions)}", fix)
    yield from running.gaps
    if not running.engines:
        raise NotApplicable("no container engine is running")
    return f"{count(len(running.containers), 'container')} running ({', '.join(running.engines)}), none with a chip"
