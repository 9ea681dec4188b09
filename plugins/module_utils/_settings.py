"""What an operator can set for a host. Private to this collection."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any

UPGRADE, PLAN, INSTALL, JOB, HEALTH = PROFILES = ("upgrade", "plan", "install", "job", "health")
DAY = 86400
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

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            if "range" in option.metadata and value is not None:
                low, high = option.metadata["range"]
                if isinstance(value, bool) or not low <= value <= high:
                    raise BadSetting(option.name, f"is {value}, expected a number from {low} to {high}")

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
        entry: dict[str, Any] = {"type": kind}
        if kind == "list":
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
