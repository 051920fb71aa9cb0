"""The kind, permissions, size and time of many files on a host, in one round trip."""

import os
import re
import stat
from collections.abc import Collection
from typing import NamedTuple

from thurbox.hosts.base import DEFAULT_TIMEOUT, Host
from thurbox.hosts.batch import Command, run_batch

_RECORD = re.compile(r"([0-9a-fA-F]+) (\d+) (-?\d+) (\d+) (\d+) ")


class Metadata(NamedTuple):
    mode: int
    size: int
    modified: int  # in nanoseconds; another host gives whole seconds
    is_readable: bool

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)


def read_metadata(host: Host, folder: str, paths: Collection[str]) -> dict[str, Metadata]:
    """Of those paths below the folder that exist, without following a link at their end."""
    if not host.is_local:
        return _ask_host(host, folder, list(paths)) if paths else {}
    found = {}
    for path in paths:
        try:
            facts = os.lstat(f"{folder}/{path}")
        except OSError:
            continue
        is_readable = os.access(f"{folder}/{path}", os.R_OK)
        found[path] = Metadata(facts.st_mode, facts.st_size, facts.st_mtime_ns, is_readable)
    return found


def _ask_host(host: Host, folder: str, paths: list[str]) -> dict[str, Metadata]:
    is_mac = host.system == "Darwin"
    shape = ["-f", "%Xp %z %m %u %g %N"] if is_mac else ["-c", "%f %s %Y %u %g %n"]
    names = "".join(f"{folder}/{path}\0" for path in paths)
    commands = [Command(["xargs", "-0", "stat", *shape], names), Command(["id", "-u"])]
    results = run_batch(host, [[*commands, Command(["id", "-G"])]], timeout=DEFAULT_TIMEOUT)
    listing, user, groups = results[0].text, results[1].text.strip(), results[2].text.split()
    # A name may hold a line break, so the listing is matched against the names in their order.
    found, at = {}, 0
    for path in paths:
        record, name = _RECORD.match(listing, at), f"{folder}/{path}\n"
        if not (record and listing.startswith(name, record.end())):
            continue
        end = record.end() + len(name)
        if end < len(listing) and not _RECORD.match(listing, end):
            continue
        mode, size, seconds, owner, group = record.groups()
        bit = stat.S_IRUSR if owner == user else stat.S_IRGRP if group in groups else stat.S_IROTH
        is_readable = user == "0" or bool(int(mode, 16) & bit)
        found[path], at = Metadata(int(mode, 16), int(size), int(seconds) * 10**9, is_readable), end
    return found
