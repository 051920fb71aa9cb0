"""What a VM is told at its first boot: its user, and the keys by which each end knows the other."""

import json
from pathlib import Path

from thurbox.config.atomic import replace_file
from thurbox.hosts.base import Host
from thurbox.hosts.scripts import script_beside

USER = "agent"

_INSTALL_TOOLS = script_beside(__file__, "sh/install_tools")


def write_seed(here: Host, folder: Path, instance: str) -> None:
    """Leaves `seed/` for the VM, and `user-key` and `known_hosts` for ssh."""
    keys = {}
    for name in ("host-key", "user-key"):
        here.remove(f"{folder}/{name}", f"{folder}/{name}.pub")
        here.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-C", "", "-f", f"{folder}/{name}"])
        keys[name] = (folder / f"{name}.pub").read_text().strip()
    user = {"name": USER, "shell": "/bin/bash", "sudo": "ALL=(ALL) NOPASSWD:ALL"}
    settings = {
        "locale": False,  # A minimal image has none to generate, and would report an error.
        "manage_etc_hosts": True,
        "ssh_pwauth": False,
        "ssh_keys": {
            "ed25519_private": (folder / "host-key").read_text(),
            "ed25519_public": keys["host-key"],
        },
        "users": [{**user, "ssh_authorized_keys": [keys["user-key"]]}],
        "runcmd": [["sh", "-c", _INSTALL_TOOLS]],
    }
    identity = {"instance-id": instance, "local-hostname": f"thurbox-{instance[:8]}"}
    for name, content in {
        "seed/user-data": f"#cloud-config\n{json.dumps(settings)}\n",
        "seed/meta-data": json.dumps(identity),
        "known_hosts": f"vm {keys['host-key']}\n",
    }.items():
        replace_file(folder / name, content.encode())
