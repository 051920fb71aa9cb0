"""Which TCP ports a host's programs already listen on."""

import re

from thurbox.hosts.base import Host


def listening_ports(host: Host) -> set[int]:
    # Not by psutil, which on macOS tells only root.
    if host.system == "Linux":
        table = host.run(["cat", "/proc/net/tcp", "/proc/net/tcp6"], check=False).text
        ports = re.findall(r"^ *\d+: [0-9A-F]+:([0-9A-F]{4}) \S+ 0A ", table, re.MULTILINE)
        return {int(port, 16) for port in ports}
    table = host.run(["netstat", "-an", "-p", "tcp"], check=False).text
    return set(map(int, re.findall(r"^tcp.*?\.(\d+) +\S+ +LISTEN", table, re.MULTILINE)))
