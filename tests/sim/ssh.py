"""Real OpenSSH into a simulated host. sshd runs as ssh's proxy command, so no port is opened. It needs root."""

import shlex
import subprocess

from .namespace import QUICK_START

SSHD = "/usr/sbin/sshd"


def variables(host, user="root", python="/usr/bin/python3"):
    key = host.folder / "key"
    if not key.exists():
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    host.path("/run/sshd").mkdir(exist_ok=True)
    host.write(
        "/run/sim/sshd_config",
        f"HostKey {key}\nAuthorizedKeysFile {key}.pub\nStrictModes no\nUsePAM yes\nSubsystem sftp internal-sftp\n"
        + ("KexAlgorithms curve25519-sha256\n" if QUICK_START else "")  # the default takes far longer
        + (f"SetEnv {' '.join(map('='.join, QUICK_START.items()))}\n" if QUICK_START and user == "root" else ""),
    )
    host.write(
        "/etc/pam.d/sshd",
        "account required pam_permit.so\nauth required pam_permit.so\nsession required pam_permit.so\n",
    )
    proxy = shlex.join([*host.enter, SSHD, "-i", "-f", "/run/sim/sshd_config"])
    return {
        "ansible_host": host.folder.name.lower(),
        "ansible_user": user,
        "ansible_ssh_private_key_file": str(key),
        "ansible_python_interpreter": python,
        "ansible_ssh_common_args": f"-o 'ProxyCommand={proxy}' -o StrictHostKeyChecking=no "
        "-o UserKnownHostsFile=/dev/null -o LogLevel=ERROR",
    }


def add_sudoer(host, name="sre", uid=4242):
    for file, line in (("passwd", f"{name}:x:{uid}:{uid}::/run/{name}:/bin/sh"), ("shadow", f"{name}:*:1::::::")):
        with host.path(f"/etc/{file}").open("a") as lines:
            lines.write(line + "\n")
    host.sh(f"install -d -o {uid} /run/{name}")
    host.write(f"/etc/sudoers.d/{name}", f"Defaults !fqdn\n{name} ALL=(ALL) NOPASSWD: ALL\n", 0o440)
    return name
