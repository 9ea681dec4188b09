"""Simulated hosts behind real ssh, and what a command costs on them. It needs root."""

import json
import os
import resource
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from controller import Controller
from sim import ssh
from sim.engines import cgroup2
from sim.host import SimHost
from sim.namespace import wait_for


class Cost(NamedTuple):
    cpu: float  # seconds, of the controller and the hosts together
    wall: float
    largest_mib: float  # of the controller's processes
    controller_cpu: float  # of the command and its children, without ssh's persistent connections


class Bench(ExitStack):
    def __init__(self, pipelining, forks):
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.controller = Controller(self.folder)
        self.hosts = {}
        self._settings = {"ANSIBLE_PIPELINING": str(pipelining), "ANSIBLE_FORKS": str(forks)}
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)

    def grow_to(self, size):
        """Returns the inventory, which both gates can read."""
        for number in range(len(self.hosts), size):
            host = self.hosts[f"npu{number:04}"] = SimHost(subnet=number)
            self.callback(host.close)
        workers = {name: {**ssh.variables(host), "npu_num": 8} for name, host in self.hosts.items()}
        path = self.folder / f"{size}.json"
        path.write_text(json.dumps({"worker": {"hosts": workers}, "master": {"hosts": {}}}))
        return path

    def measure(self, command, succeeds=True, **environment):
        """A cgroup counts the hosts' work too, and ends the ssh connections so that the next run finds none."""
        group = cgroup2() / self.folder.name
        group.mkdir()
        launch = ["sh", "-c", f'echo 0 >{group}/cgroup.procs; exec unshare --net "$@"', "sh", *map(str, command)]
        with tempfile.TemporaryDirectory() as scratch, (self.folder / "output").open("w+") as output:
            private = {"HOME": scratch, "ANSIBLE_SSH_CONTROL_PATH_DIR": scratch}
            started = time.monotonic()
            try:
                process = subprocess.Popen(
                    launch,
                    cwd=self.folder,
                    env={**self.controller.environment, **self._settings, **private, **environment},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                )
                _pid, status, usage = os.wait4(process.pid, 0)
                wall = time.monotonic() - started
                microseconds = int((group / "cpu.stat").read_text().split()[1])
            finally:
                (group / "cgroup.kill").write_text("1")
                wait_for(lambda: "populated 0" in (group / "cgroup.events").read_text())
                group.rmdir()
            output.seek(0)
            self.output = output.read()
        if succeeds != (status == 0):
            raise SystemExit(f"{self.output[-5000:]}\n{command} ended with status {status}")
        return Cost(microseconds / 1e6, wall, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime)


def interleaved(runs, rounds):
    """Each of the named functions in turn, so that a machine whose speed drifts treats all alike. Prints medians."""
    costs = {name: [] for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            costs[name].append(run())
    medians = {name: Cost(*map(statistics.median, zip(*taken, strict=True))) for name, taken in costs.items()}
    for name, median in medians.items():
        spread = f"{min(costs[name]).cpu:.2f} to {max(costs[name]).cpu:.2f}"
        rest = f"{median.controller_cpu:.2f} on the controller, {median.wall:.2f} s, {median.largest_mib:.0f} MiB"
        print(f"  {name:24} {median.cpu:8.2f} CPU s ({spread}), {rest}")
    return medians
