"""The host's side of an installation and of a reset, against the stand-ins and without Ansible."""

import json
import sys
import time

import pytest

from controller import CLONE
from plugins.module_utils._model.hold import FILE, Hold
from plugins.module_utils._probes.changes import RESETS_FILE
from plugins.plugin_utils._ansible import downloads
from sim import hccn_output, lifecycle
from sim.namespace import wait_for

CALL = """import json, sys
from plugins.module_utils._model.packages import Package
from plugins.module_utils._model.settings import Settings
from plugins.module_utils._work import detached, installing, resetting
mark, seconds, call, given = json.load(sys.stdin)
def work():
    if call == "reset":
        return resetting.reset(Settings.of({}), [resetting.Request(*given)])
    return installing.install(Settings.of({}), list(map(Package._make, given)), "attempt", False)
print(json.dumps(detached.once(mark, work, seconds)))
"""
CODE = "80E18005"


def call(host, name, given, mark="m", seconds=120, held_for=None):
    host.write(FILE, json.dumps(Hold("repair", mark=held_for or mark).to_json()))
    asked = json.dumps([mark, seconds, name, given])
    return json.loads(host.run(sys.executable, "-c", CALL, input=asked, env={"PYTHONPATH": str(CLONE)}))


def reset(host, chips, idle, **how):
    return call(host, "reset", [chips, idle, len(idle) == len(host.hardware.chips)], **how)["result"]["told"][0][0]


def on_the_host(host, *paths):
    found = downloads.offered("packages", list(map(str, paths)))
    for one, path in zip(found, paths, strict=True):
        host.write(one.path, path.read_bytes())
    return found


@pytest.fixture
def make(root, make_host):
    return lambda family="A5": lifecycle.prepare(make_host(family))


@pytest.mark.parametrize(
    ("family", "idle", "command"),
    [
        ("310", [0, 1, 2, 3], "-i 8 -c 1"),
        ("310P", [0, 1], "-i 768 -c 0"),
        ("910", range(8), "-i 1 -c 0"),
        ("910B", range(8), "-i 1 -c 0"),
        ("A3", range(16), "-i 0 -c 1"),
        ("A5", [1], "-i 1 -m 1"),
        ("950DT", range(8), "-i 1"),
    ],
)
def test_a_reset_of_each_family(make, family, idle, command):
    host = make(family)
    lifecycle.make_sick(host, 1, CODE)
    assert reset(host, [1], list(idle)) == "npu-smi reported a success"
    assert lifecycle.resets(host) == [f"npu-smi set -t reset {command}"]


@pytest.mark.parametrize(
    "prompt",
    [
        *lifecycle.SECOND_PROMPTS.values(),
        "Shall the ECC records go too? (Y/N)",
        f"It will reboot all devices.\n{lifecycle.FIRST_PROMPT}",
    ],
)
def test_a_prompt_that_announces_more_or_is_not_known_aborts(make, prompt):
    host = make()
    lifecycle.make_sick(host, 1, CODE, second_prompt=prompt)
    assert (
        reset(host, [1], [1])
        == f"it was aborted, since only chips 1 were checked and npu-smi asked: {' '.join(prompt.split())}"
    )
    assert (lifecycle.resets(host), json.loads(host.path(RESETS_FILE).read_text())["resets"]) == ([], [])


def test_the_host_itself_refuses_a_busy_chip_a_fourth_reset_and_a_step_that_is_not_its_hold(make):
    host = make()
    lifecycle.make_sick(host, 1, CODE, cured_by=None)
    job = host.hold("davinci1")
    assert "a process has just opened a chip" in reset(host, [1], [1])
    host.sh(f"kill {job}")
    assert call(host, "reset", [[1], [1]], mark="old", held_for="new") == {"state": "cut off"}
    for mark in "aabcd":
        host.sh("rm -f /run/sim/gone")
        told = reset(host, [1], [1], mark=mark)
    assert (len(lifecycle.resets(host)), told) == (3, "it was not begun, since the chip has had all its resets")


def test_a_reset_of_the_whole_host_minds_a_chip_that_npu_smi_has_lost(make):
    host = make("910B")
    host.hold("davinci5")
    host.lose_chip(5)
    lifecycle.make_sick(host, 1, CODE)
    assert "a process has just opened a chip" in reset(host, [1], [0, 1, 2, 3, 4, 6, 7])


def test_the_link_drops_of_a_reset_are_no_flaps(make):
    host, hours = make("910B"), [1, 2, 3, 4, 5]
    for port in (0, 1):
        host.port(port, "link_stat", hccn_output.link_stat(hours))
    resets = [[time.time() - ago * 3600 - 20, [0], [0]] for ago in hours[:3]]
    host.write(RESETS_FILE, json.dumps({"format": 1, "resets": resets}))
    assert host.check(profile="job", select=["net.flaps"]).error.startswith("net.flaps: port 1 ")


def test_the_real_dpkg_and_a_reboot_that_npu_smi_does_not_show(make, tmp_path):
    host = make()
    files = [lifecycle.deb_file(tmp_path, "A5", *one) for one in (("driver", "25.7.rc2"), ("firmware", "9.0.0.1"))]
    assert call(host, "install", on_the_host(host, *files)) == {"state": "ended", "result": {}}
    assert [line.split()[0] for line in lifecycle.installs(host)] == ["firmware", "driver"]
    assert f"waits for a reboot, after installing {files[1].name}" in host.check().says("upgrade.reboot")
    host.sh("/sbin/shutdown")
    assert host.check().status("upgrade.reboot") == "pass"


def test_an_installer_outlives_its_caller_and_one_that_is_killed_is_no_success(make, tmp_path):
    host = make()
    given = on_the_host(host, lifecycle.run_file(tmp_path, "A5", "driver", "25.7.rc2"))
    host.write("/run/sim/installing-driver.sh", "echo $PPID >/run/parent; until [ -e /run/go ]; do sleep 0.1; done")
    assert call(host, "install", given, seconds=0) == {"state": "running"}
    host.sh(
        f"kill -KILL {wait_for(lambda: host.path('/run/parent').exists() and host.path('/run/parent').read_text())}"
    )
    assert call(host, "install", given, seconds=0.5) == {"state": "running"}
    host.write("/run/go", "")
    assert call(host, "install", given) == {"state": "cut off"}
    assert len(lifecycle.installs(host)) == 1


def test_a_file_that_has_changed_on_the_host_is_not_run(make, tmp_path):
    host = make()
    given = on_the_host(host, lifecycle.run_file(tmp_path, "A5", "driver", "25.7.rc2"))
    host.write(given[0].path, "touch /run/ran")
    assert "differs from the file on the controller" in call(host, "install", given)["result"]["trouble"][0]
    assert not host.path("/run/ran").exists()


def test_a_boot_is_told_from_the_one_before(make):
    host = make()
    assert host.check()["facts"]["boot"] == host.sh("cat /proc/sys/kernel/random/boot_id")[:8]
