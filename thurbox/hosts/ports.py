"""Which TCP ports a host's programs already listen on."""

import re
import socket
from contextlib import suppress

from thurbox.hosts.base import Host


def listening_ports(host: Host) -> set[int]:
    # Not by psutil, which on macOS tells only root.
    if host.system == "Linux":
        table = host.run(["cat", "/proc/net/tcp", "/proc/net/tcp6"], check=False).text
        ports = re.findall(r"^ *\d+: [0-9A-F]+:([0-9A-F]{4}) \S+ 0A ", table, re.MULTILINE)
        return {int(port, 16) for port in ports}
    table = host.run(["netstat", "-an", "-p", "tcp"], check=False).text
    return set(map(int, re.findall(r"^tcp.*?\.(\d+) +\S+ +LISTEN", table, re.MULTILINE)))


def is_free_here(port: int) -> bool:
    """Whether a program on this machine could listen on a port of the loopback address."""
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


def port_to_forward(host: Host, port: int) -> int:
    """The port of this machine that should lead to a host's: the same one, if it can be had."""
    with suppress(OSError), socket.create_server(("127.0.0.1", port)):
        # A host on this machine's own network sees it too, and will need it for itself.
        if port not in listening_ports(host):
            return port
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
