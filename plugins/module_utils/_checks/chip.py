"""Are the chips there, and do they call themselves healthy?"""

from __future__ import annotations

from collections import Counter

from .._check import ALWAYS, Facts, Findings, check
from .._model import FAIL, UNKNOWN, WARN, Finding, count, fail, warn
from .._probes import smi
from .._probes.pci import Function
from .pci import npus_on_bus

LOST = "Look for it in dmesg and power-cycle the host. If it stays away, have the card reseated or replaced."


@check("chip.health", ALWAYS)
def health(facts: Facts) -> Findings:
    """Every chip reports OK.

    Reads: `npu-smi info`.
    Blocks: when a chip's health is anything else. With `force_upgrade_npu` that is a warning.
    Cure: read the chip's fault codes and do what they call for.
    Evidence: real captures with OK, Warning and Alarm.
    """
    table = facts.get(smi.table)
    status = WARN if facts.settings.force_upgrade_npu else FAIL
    for chip in table.chips:
        if chip.health != "OK":
            fix = f"Read its fault codes with: npu-smi info -t health -i {chip.npu} -c {chip.chip or 0}"
            yield Finding(status, chip.label, f"reports {chip.health}, expected OK", fix)
    yield from smi.gap(table)
    return f"{count(len(table.chips), 'chip')} OK"


@check("chip.visible", ALWAYS)
def visible(facts: Facts) -> Findings:
    """The driver sees every NPU on the PCI bus.

    Reads: `lspci` and `npu-smi info`.
    Blocks: when an NPU on the bus is missing from the table, or a two-chip card shows one chip. Where the table has
    no addresses, the counts are compared.
    Cure: power-cycle the host; reseat or replace the card.
    Evidence: real captures.
    """
    functions = npus_on_bus(facts)
    chips = facts.get(smi.chips)
    listed = Counter(chip.address for chip in chips)
    unnamed = listed.pop(None, 0)
    unlisted = [function for function in functions if listed[function.address] < function.chips]
    if not unnamed:
        yield from (_unlisted(function, listed[function.address]) for function in unlisted)
    elif unnamed < len(unlisted):
        yield fail("npu-smi info", f"lists {count(len(chips), 'chip')}, but the PCI bus has {len(functions)}", LOST)
    on_bus = {function.address for function in functions}
    for chip in chips:
        if functions and chip.address and chip.address not in on_bus:
            yield warn(chip.label, "is in npu-smi's table but not on the PCI bus", LOST)
    return f"npu-smi sees {count(len(functions), 'NPU')} of {len(functions)} on the PCI bus"


def _unlisted(function: Function, listed: int) -> Finding:
    subject = f"NPU at {function.address}"
    if listed:
        return fail(subject, f"shows {listed} of its {function.chips} chips in npu-smi info", LOST)
    message = "is on the PCI bus but missing from npu-smi info"
    if not function.responds:
        return Finding(UNKNOWN, subject, message, LOST, cause=function.address)
    if function.driver == "vfio-pci":
        return fail(
            subject, message, "It is bound to vfio-pci: stop its virtual machine and give it back to the driver."
        )
    return fail(subject, message, LOST)
