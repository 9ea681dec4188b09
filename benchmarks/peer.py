"""ascend-deployer's NPU checks: its check playbook alone, since its command installs packages even under --check."""

import shutil

from controller import CLONE

ENVIRONMENT = CLONE / ".venv-peer"
# It refuses a system that it does not know, on the controller too.
OS_RELEASE = 'ID=ubuntu\nVERSION_ID="22.04"\nVERSION="22.04 LTS (Jammy Jellyfish)"\n'
# What its command would pass for --install=npu --check.
VARIABLES = (
    "deployer_check_mode=full force_upgrade_npu=false do_upgrade=true working_on_ipv6=false use_k8s_version=1.25.3 "
    "hosts_name=worker python_tar=Python-3.7.5 python_version=python3.7.5"
)


def prepare(bench, inventory):
    """Returns a function that runs it once."""
    installed = list(ENVIRONMENT.glob("lib/*/site-packages/ascend_deployer"))
    if not (installed and shutil.which("dmidecode")):
        raise SystemExit("The peer needs dmidecode, and Python 3.8 to 3.10 on the PATH or in pyenv.")
    home = shutil.copytree(installed[0], bench.folder / "peer")
    shutil.copy(inventory, home / "hosts.json")  # beside its group_vars
    (home / "os-release").write_text(OS_RELEASE)
    for host in bench.hosts.values():
        host.sh("rm -f /etc/os-release /usr/bin/docker /usr/local/bin/docker")  # a client with no daemon fails it
        host.write("/etc/os-release", OS_RELEASE)
    as_ubuntu = [
        "unshare",
        "--mount",
        "sh",
        "-ec",
        f'cd {home}; mount --bind os-release /etc/os-release; exec "$@"',
        "sh",
    ]
    playbook = [ENVIRONMENT / "bin/ansible-playbook", "playbooks/process/process_check.yml", "-i", "hosts.json"]
    command = [*as_ubuntu, *playbook, "--tags=npu", "--skip-tags=copy", "-e", VARIABLES]
    return lambda succeeds=True: bench.measure(command, succeeds, ANSIBLE_CONFIG=str(home / "ansible.cfg"))
