"""Are the NPUs on the PCI bus?"""

from __future__ import annotations

import re

from .._check import ALWAYS, Facts, Findings, check
from .._model import FAIL, Finding, NotApplicable, count, fail, warn
from .._probes import pci, smi

RESEAT = "Power-cycle the host. If that does not bring it back, have the card reseated or replaced."


def npus_on_bus(facts: Facts) -> list[pci.Function]:
    if not facts.hint(pci.functions):
        chips = facts.hint(smi.chips)
        if chips and all(chip.address is None and re.fullmatch(r"310(B\d*)?", chip.name) for chip in chips):
            raise NotApplicable("the NPU is this board's own processor")
    return facts.get(pci.functions)


@check("pci.count", ALWAYS)
def npu_count(facts: Facts) -> Findings:
    """The bus has as many NPUs as it should.

    Reads: `lspci`, and sysfs to leave out virtual functions.
    Blocks: when there is none, or not `npu_num` of them. Without `npu_num` the count is unverified.
    Cure: power-cycle the host; reseat or replace the card; or correct `npu_num`.
    Settings: npu_num
    Evidence: real captures, and the real lspci on simulated devices.
    """
    functions = npus_on_bus(facts)
    found, expected = len(functions), facts.settings.npu_num
    unverified = expected in (None, -1)
    if not functions:
        chips = facts.hint(smi.chips)
        if unverified and chips and not any(chip.address for chip in chips):
            yield warn("the PCI bus", "has no NPU, and the chips report no address", "Count them in npu-smi info.")
        else:
            fix = (
                "If this host should have none, leave it out with npu_health_hosts or --limit; or else power-cycle it."
            )
            yield fail("the PCI bus", f"has no NPU, expected {'at least one' if unverified else expected}", fix)
    elif not unverified and found != expected:
        addresses = ", ".join(function.address for function in functions)
        fix = f"If npu_num is right, a card is lost. {RESEAT}" if found < (expected or 0) else "Correct npu_num."
        yield fail("the PCI bus", f"has {count(found, 'NPU')} ({addresses}), expected {expected} (npu_num)", fix)
    return f"{count(found, 'NPU')} on the bus; " + (
        "unverified, as npu_num is not set" if unverified else "as expected"
    )


@check("pci.responds", ALWAYS)
def responds(facts: Facts) -> Findings:
    """No NPU has fallen off the bus.

    Reads: `lspci`, and each NPU's `config` in sysfs.
    Blocks: when one is listed with `rev ff`, or its configuration space reads all ones.
    Cure: power-cycle the host; reseat or replace the card.
    Evidence: the PCI specification, and the real lspci on simulated devices.
    """
    functions = npus_on_bus(facts)
    if not functions:
        raise NotApplicable("no NPU is on the bus, see pci.count")
    for function in functions:
        if not function.responds:
            message = "has fallen off the bus: it reads all ones (rev ff)"
            yield Finding(FAIL, f"NPU at {function.address}", message, RESEAT, cause=function.address)
    return f"{count(len(functions), 'NPU')} answering"
