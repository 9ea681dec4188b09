"""Whatever keeps new reports from being written, the earlier ones stay."""

import os
import signal
import subprocess
import sys

import pytest

from controller import CLONE
from plugins.module_utils._access import files
from sim.results import RECORDINGS


@pytest.mark.parametrize(
    ("trouble", "words"),
    [("cat /dev/zero >/run/disk/filler || true", "No space left"), ("mount -o remount,ro /run/disk", "Read-only")],
)
def test_a_disk_that_takes_no_more(host, controller, trouble, words):
    def gate(recording):
        inventory = controller.inventory({"a": {"npu_health_replay": str(RECORDINGS / f"{recording}.json")}})
        arguments = (CLONE / "preflight.yml", "-i", inventory, "-e", "npu_health_report_dir=/run/disk/reports")
        return controller.run("ansible-playbook", *arguments, prefix=host.enter)

    def reports():
        return {path.name: path.read_bytes() for path in host.path("/run/disk/reports").iterdir()}

    host.sh("mkdir /run/disk; mount -t tmpfs -o size=1m sim /run/disk")
    assert gate("train-03").returncode == 2
    earlier = reports()
    host.sh(trouble)
    run = gate("train-01")
    assert (run.returncode, words in run.stdout, "1 ready" in run.stdout) == (2, True, True)
    assert reports() == earlier
    assert len(earlier) == 8


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupt_between_two_files(tmp_path, number):
    files.replace_all((tmp_path / name, "old") for name in "ab")
    writer = f"""
import os
from plugins.module_utils._access.files import replace_all
def files():
    yield "{tmp_path}/a", "new"
    os.kill(os.getpid(), {int(number)})
    yield "{tmp_path}/b", "new"
replace_all(files())
"""
    assert subprocess.run([sys.executable, "-c", writer], cwd=CLONE, check=False).returncode == -number
    assert [(tmp_path / name).read_text() for name in "ab"] == ["old", "old"]


@pytest.mark.parametrize(
    ("playbook", "variable", "mib"), [("merge", "npu_health_reports", 512), ("ticket", "npu_health_replay", 64)]
)
def test_a_file_past_its_limit_is_refused(controller, playbook, variable, mib):
    path = controller.folder / "huge.json"
    path.touch()
    os.truncate(path, (mib << 20) + 1)
    assert f"is larger than {mib} MiB" in controller.playbook(playbook, **{variable: str(path)}).stdout
