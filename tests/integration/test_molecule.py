import sys
from pathlib import Path

from controller import Controller


def test_the_scenario_over_ssh(engines, sshd, clone):
    """The `engines` fixture is here for its skip."""
    tools = Path(sys.executable).parent
    molecule = Controller(clone.parent, tools)
    molecule.folder = clone
    assert molecule.run("molecule", "test", PATH=f"{tools}:/usr/sbin:/usr/bin:/sbin:/bin").returncode == 0
