"""A real sshd on loopback, with keys of its own, reached through a link that a test controls."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager

from tests.support.link import Link
from tests.support.site import Site, private_home
from tests.support.waiting import until

# As root, sshd insists on /run/sshd. A private mount supplies it without changing the system.
_WITH_RUN_FOLDER = 'mount -t tmpfs -o mode=755 tmpfs /run && mkdir /run/sshd && exec "$@"'
# sshd gives each terminal to the group tty, if there is one, which in a container only root may do.
_WITHOUT_GROUPS = 'mount --bind /dev/null /etc/group && exec "$@"'


@contextmanager
def ssh_site(world, name="far", *, login_shell="sh", banner="", settings=()):
    """Yields a Site whose `link` is the network to it."""
    keys = world.root / f"{name}-keys"
    keys.mkdir()
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", keys / key], check=True)
    # sshd logs in as this machine's user, so it cannot pass for root to make a mount.
    home, enter, environment = private_home(world, name, hidden=os.geteuid() == 0)
    (keys / "login").write_text(
        f"cd; printf '{banner}'; printf '{banner}' >&2\n"
        f'exec {shutil.which(login_shell)} -c "$SSH_ORIGINAL_COMMAND"\n'
    )
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (keys / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {keys}/host\nAuthorizedKeysFile {keys}/user.pub\n"
        "PidFile none\nStrictModes no\nUsePAM no\nPermitUserRC no\nLogLevel ERROR\n"
        "PasswordAuthentication no\nKbdInteractiveAuthentication no\n"
        f"ForceCommand exec sh {keys}/login\nSetEnv {' '.join(environment)}\n"
    )
    sshd = [shutil.which("sshd") or "sshd", "-D", "-e", "-f", keys / "sshd_config"]
    if enter:
        sshd = [*enter, "sh", "-c", _WITH_RUN_FOLDER, "sh", *sshd]
    elif sys.platform == "linux":
        sshd = ["unshare", "-cm", "--keep-caps", "sh", "-c", _WITHOUT_GROUPS, "sh", *sshd]
    with (keys / "log").open("w") as log:
        server = world.start(sshd, stderr=log, cwd="/")
    until(lambda: _listens(port), explain=(keys / "log").read_text)

    link = Link(port)
    (keys / "known_hosts").write_text(f"{name} {(keys / 'host.pub').read_text()}")
    lines = (
        *settings,
        *("HostName 127.0.0.1", f"Port {link.port}", f"User {getpass.getuser()}"),
        *(f"IdentityFile {keys}/user", "IdentitiesOnly yes", "IdentityAgent none"),
        *(f"HostKeyAlias {name}", f"UserKnownHostsFile {keys}/known_hosts"),
        *("GlobalKnownHostsFile /dev/null", "KexAlgorithms curve25519-sha256"),
    )
    (keys / "config").write_text("\n".join(lines) + "\n")
    options = json.dumps(["-F", str(keys / "config")])
    entry = f'[[hosts]]\nname = "{name}"\ndestination = "{name}"\nssh_opts = {options}'
    world.configure("hosts.toml", entry)
    site = Site(world, name, [*enter, "env", "-i", *environment], home).furnished()
    site.link, site.keys, site.sshd = link, keys, server
    try:
        yield site
    finally:
        link.close()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
