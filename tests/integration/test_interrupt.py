import os
import signal
import subprocess

import pytest

from controller import CLONE
from sim import ssh
from sim.namespace import wait_for


@pytest.mark.parametrize("pipelining", [True, False])
def test_an_interrupted_playbook_leaves_no_tool_on_the_host(sshd, host, controller, pipelining):
    host.before("npu-smi info", "sleep 600")
    patience = {"npu_health_command_timeout": 600, "npu_health_deadline": 600}
    inventory = controller.inventory(
        {"a": ssh.variables(host, ssh.add_sudoer(host))}, ansible_pipelining=pipelining, **patience
    )
    with subprocess.Popen(
        [controller.programs / "ansible-playbook", CLONE / "preflight.yml", "-i", inventory, "--become"],
        cwd=controller.folder,
        env=controller.environment,
        stdin=subprocess.DEVNULL,
        start_new_session=True,
    ) as playbook:
        try:
            wait_for(lambda: "sleep" in host.programs(), 120)
        finally:
            os.killpg(playbook.pid, signal.SIGINT)  # as a terminal does
    wait_for(lambda: not {"sleep", "npu-smi"} & set(host.programs()))
    assert playbook.returncode


def test_a_signal_that_does_not_wake_the_main_thread_still_ends_the_tools(host):
    """The signal goes to the thread that waits for npu-smi, and Python runs handlers only in the main thread."""
    host.before("npu-smi info", "sleep 600")
    host.install_command("/run/npu-health")
    pid = host.start("exec /run/npu-health --set command_timeout=600 --set deadline=600 --set select=smi.responds")
    wait_for(lambda: "sleep" in host.programs())
    (thread,) = (task.name for task in host.path(f"/proc/{pid}/task").iterdir() if task.name != str(pid))
    host.sh(f"kill -TERM {thread}")
    wait_for(lambda: not {"sleep", "npu-smi"} & set(host.programs()))
    assert wait_for(lambda: "npu-health" not in host.programs())
