"""What an operator can set for a host. Private to this collection."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, fields
from typing import Any

UPGRADE, PLAN, INSTALL, JOB, HEALTH = PROFILES = ("upgrade", "plan", "install", "job", "health")
DAY = 86400
HUGE = 10**12
INFO_OPTIONS = {
    "npu_smi_info": ("command_timeout", "deadline", "profile", "force_upgrade_npu"),
    "lspci_info": ("command_timeout", "deadline", "npu_num"),
    "container_info": ("command_timeout", "deadline", "profile"),
}


class BadSetting(ValueError):
    def __init__(self, option: str, problem: str) -> None:
        super().__init__(f"{option} {problem}")
        self.option = option
        self.problem = problem


def _between(low: float, high: float, default: float | None) -> Any:
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True)
class Settings:
    npu_num: int | None = _between(-1, 1024, default=None)
    force_upgrade_npu: bool = False
    profile: str = field(default=UPGRADE, metadata={"choices": list(PROFILES)})
    select: list[str] | None = None
    skip: list[str] | None = None
    strict: bool = False
    command_timeout: float = _between(0.1, DAY, default=30)
    deadline: float = _between(0.1, DAY, default=120)
    idle_wait: float = _between(0, DAY, default=10)

    target_driver: str | None = None
    required_ports: list[str] | None = None
    daemons: list[str] | None = None
    python_paths: list[str] | None = None

    # The action plugin checks these three, and hands them over in one form.
    severity: dict[str, str] | None = None
    waivers: list[dict[str, Any]] | None = field(default=None, metadata={"type": "raw"})
    site_checks: list[dict[str, Any]] | None = None

    temperature_warn: int = _between(0, 200, default=90)
    temperature_fail: int | None = _between(0, 200, default=None)
    ecc_double_bit_fail: int = _between(1, HUGE, default=1)
    ecc_single_bit_warn: int | None = _between(1, HUGE, default=None)
    isolated_pages_warn: int = _between(1, HUGE, default=16)
    isolated_pages_fail: int = _between(1, HUGE, default=64)
    hccs_errors_warn: int | None = _between(1, HUGE, default=None)
    idle_memory_mb: int = _between(0, HUGE, default=6144)
    pci_min_speed: float | None = _between(0, 1000, default=None)
    pci_min_width: int | None = _between(1, 32, default=None)
    aer_correctable_warn: int = _between(1, HUGE, default=100)
    kernel_log_hours: float = _between(0, HUGE, default=24)
    min_free_mb: int = _between(0, HUGE, default=300)
    port_min_speed: int | None = _between(1, HUGE, default=None)
    link_flaps_fail: int = _between(1, HUGE, default=5)
    optical_snr_warn: float = _between(0, 100, default=20)
    hccl_port: int = _between(1024, 65520, default=60000)

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            if "choices" in option.metadata and value not in option.metadata["choices"]:
                raise BadSetting(option.name, f"is '{value}', expected one of {', '.join(option.metadata['choices'])}")
            if "range" in option.metadata and value is not None:
                low, high = option.metadata["range"]
                if isinstance(value, bool) or not low <= value <= high:
                    raise BadSetting(option.name, f"is {value}, expected a number from {low} to {high}")
        if self.target_driver is not None and not re.fullmatch(r"\d+\.\d+(\.\w+)*", self.target_driver):
            raise BadSetting("target_driver", f"is '{self.target_driver}', expected a version such as 25.2.0")
        for port in self.required_ports or []:
            if not re.fullmatch(r"all|[0-9]{1,4}", port.strip().lower()):
                raise BadSetting("required_ports", f"has '{port}', expected 'all' or physical chip ids")

    @classmethod
    def of(cls, options: dict[str, Any]) -> Settings:
        """The settings among `options`, which already have the right types."""
        return cls(**{name: options[name] for name in cls.__annotations__ if options.get(name) is not None})

    @property
    def before_upgrade(self) -> bool:
        return self.profile in (UPGRADE, PLAN, INSTALL)


def argument_spec(*names: str) -> dict[str, dict[str, Any]]:
    """The named settings, or all, as Ansible module options."""
    spec = {}
    for option in fields(Settings):
        kind, _bracket, inner = str(option.type).split(" | ", 1)[0].partition("[")
        entry: dict[str, Any] = {"type": option.metadata.get("type", kind)}
        if entry["type"] == "list":
            entry["elements"] = inner.partition("[")[0].rstrip("]")
        if option.default is not None:
            entry["default"] = option.default
        if "choices" in option.metadata:
            entry["choices"] = option.metadata["choices"]
        spec[option.name] = entry
    return {name: spec[name] for name in names or spec}


def check_spec() -> dict[str, dict[str, Any]]:
    """The options of npu.health.check: the settings, and what its action plugin sees to on the controller."""
    return {
        **argument_spec(),
        "enforce": {"type": "bool", "default": True},
        "record": {"type": "bool", "default": False},
        "report_dir": {"type": "path", "default": "npu-health-report"},
        "replay": {"type": "path"},
    }
