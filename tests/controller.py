"""Runs the real Ansible commands as a user would, in a scratch folder and with no configuration."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import yaml

from sim.host import Result
from sim.namespace import QUICK_START

CLONE = Path(__file__).parents[1]
BIN = Path(os.environ.get("NPU_HEALTH_ANSIBLE_BIN") or Path(sys.executable).parent)

# Looking for results every millisecond takes CPU time from the simulated hosts.
QUICK_SETTINGS = "[defaults]\ninternal_poll_interval = 0.01\n"


class Controller:
    def __init__(self, folder, programs=BIN):
        self.folder = folder
        self.programs = programs
        self.reports = folder / "npu-health-report"
        (folder / "ansible.cfg").write_text(QUICK_SETTINGS if QUICK_START else "")
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")},
            "ANSIBLE_CONFIG": str(folder / "ansible.cfg"),
            "ANSIBLE_HOME": str(folder / "home"),
            "PYTHONWARNINGS": "ignore:DSA",
            **QUICK_START,
        }
        # With this, Python reads a pipelined module one byte at a time.
        self.environment.pop("PYTHONUNBUFFERED", None)

    def run(self, program, *arguments, prefix=(), **environment):
        done = subprocess.run(
            [*prefix, self.programs / program, *map(str, arguments)],
            cwd=self.folder,
            env={**self.environment, **environment},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
            check=False,
        )
        print(done.stdout)
        # ansible-core 2.16 gives this one for its own task that validates a role's arguments.
        assert not re.findall(r"DEPRECATION WARNING\]: (?!Using a mapping for `action`).*", done.stdout)
        return done

    def inventory(self, hosts, **variables):
        """Each host is a simulated one, or its variables."""
        entries = {name: host if isinstance(host, dict) else host.variables() for name, host in hosts.items()}
        path = self.folder / "inventory.yml"
        path.write_text(yaml.safe_dump({"all": {"hosts": entries, "vars": {"npu_health_idle_wait": 0, **variables}}}))
        return path

    def playbook(self, name, **variables):
        """One that needs no inventory."""
        return self.run("ansible-playbook", CLONE / f"{name}.yml", "-e", json.dumps(variables))

    def preflight(self, hosts, *arguments, **variables):
        return self.run(
            "ansible-playbook", CLONE / "preflight.yml", "-i", self.inventory(hosts, **variables), *arguments
        )

    def with_collection(self, program, *arguments):
        return self.run(program, *arguments, ANSIBLE_COLLECTIONS_PATH=str(CLONE / "collections"))

    def play(self, plays, hosts, *arguments, **variables):
        """Run a user's own playbook."""
        (self.folder / "site.yml").write_text(plays)
        return self.with_collection(
            "ansible-playbook", "site.yml", "-i", self.inventory(hosts, **variables), *arguments
        )

    def ad_hoc(self, host, module, *arguments, **variables):
        inventory = self.inventory({"h": host}, **variables)
        done = self.run(
            "ansible", "h", "-i", inventory, "--playbook-dir", CLONE, "-m", f"npu.health.{module}", *arguments
        )
        return done, Result(json.JSONDecoder().raw_decode(done.stdout.partition(" => ")[2])[0])

    def report(self):
        """Every report that a test looks at is held to the schema."""
        report = json.loads((self.reports / "report.json").read_text())
        jsonschema.validate(report, json.loads((CLONE / "schemas/report.schema.json").read_text()))
        return report

    def results(self):
        return {name: Result(result) for name, result in self.report()["hosts"].items()}

    def verdicts(self):
        return {name: result["verdict"] for name, result in self.results().items()}
