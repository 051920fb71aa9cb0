"""Which TCP ports a host's programs already listen on."""

import re

from thurbox.hosts.base import Host

_LISTENERS = "cat /proc/net/tcp /proc/net/tcp6 2>/dev/null || [ -r /proc/net/tcp ] || netstat -an"


def listening_ports(host: Host) -> set[int]:
    table = host.sh(_LISTENERS, check=False).text
    from_proc = re.findall(r"^ *\d+: [0-9A-F]+:([0-9A-F]{4}) \S+ 0A ", table, re.MULTILINE)
    from_netstat = re.findall(r"^tcp.*?[.:](\d+) +\S+ +LISTEN", table, re.MULTILINE)
    return {int(port, 16) for port in from_proc} | set(map(int, from_netstat))
