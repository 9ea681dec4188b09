"""The CPU cost of the whole playbook against a one-task ping play, on simulated hosts over real ssh.

As root: .venv/bin/python benchmarks/gate.py [--hosts 20] [--rounds 5] [--pipelining]
"""

import argparse
import statistics
import sys
import tempfile
from contextlib import ExitStack, redirect_stdout
from io import StringIO
from pathlib import Path

sys.path[:0] = [str(Path(__file__).parents[1] / folder) for folder in ("", "tests")]

from controller import CLONE, Controller
from sim import ssh
from sim.host import SimHost

CORE = "smi.*,mcu.responds,chip.health,chip.visible,pci.count,pci.responds,driver.paths,idle.processes,idle.containers"
PING = "- {hosts: all, gather_facts: false, tasks: [{ansible.builtin.ping: {}}]}"


def machine_cpu_seconds():
    """The hosts' work counts too, and they are not our children. So keep the machine otherwise idle."""
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / 100


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--pipelining", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        controller = Controller(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        hosts = [SimHost(subnet=n) for n in range(options.hosts)]
        for host in hosts:
            stack.callback(host.close)
        inventory = controller.inventory({f"npu{n:03}": ssh.variables(host) for n, host in enumerate(hosts)})
        (controller.folder / "ping.yml").write_text(PING)
        plays = {"ping": ["ping.yml"], "core": [CLONE / "preflight.yml", "-e", f"npu_health_select={CORE}"]}
        plays["default"] = [CLONE / "preflight.yml"]
        seconds = {name: [] for name in plays}
        for turn in range(options.rounds):
            for name, arguments in plays.items():
                # A folder of its own, so that no run finds the ssh connections of the last.
                environment = {
                    "ANSIBLE_SSH_CONTROL_PATH_DIR": str(controller.folder / f"{name[:4]}{turn}"),
                    "ANSIBLE_PIPELINING": str(options.pipelining),
                }
                before = machine_cpu_seconds()
                with redirect_stdout(StringIO()):
                    run = controller.run("ansible-playbook", *arguments, "-i", inventory, **environment)
                seconds[name].append(machine_cpu_seconds() - before)
                if run.returncode:
                    raise SystemExit(run.stdout)
    floor = statistics.median(seconds["ping"])
    for name, values in seconds.items():
        median = statistics.median(values)
        print(f"{name:8} {median:6.1f} CPU s ({min(values):.1f} to {max(values):.1f})  {median / floor:.2f} x ping")


if __name__ == "__main__":
    main()
