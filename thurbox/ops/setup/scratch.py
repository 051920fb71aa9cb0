"""A second installation, with its own store, settings and tmux server, that lasts for one trial."""

import json
import shlex
import sys
import zlib
from contextlib import closing
from typing import Any

import msgspec
from peewee import SqliteDatabase

from thurbox.config.agents import AgentEntry
from thurbox.config.hosts import HostEntry
from thurbox.config.paths import Paths
from thurbox.errors import ThurboxError, TimedOut
from thurbox.hosts.base import Host
from thurbox.hosts.exec import ExecHost
from thurbox.hosts.local import LocalHost
from thurbox.hosts.processes import end_processes
from thurbox.hosts.remote import RemoteHost
from thurbox.hosts.ssh import SshHost
from thurbox.ops.core import Core
from thurbox.store.values import Value, get_value
from thurbox.tmux.server import Tmux

_CALL_SECONDS = 90
_QUIET_SETTINGS = {"admin": False, "notifications": {"on": []}}


class Scratch:
    """The trial's installation, reached through thurbox-cli since a process has only one store."""

    def __init__(self, core: Core, host: Host) -> None:
        # Always the same for a host, so that the next trial finds what a killed one left.
        folder = core.paths.data_dir / f"doctor-{host.name}"
        socket = f"thurbox-doctor-{zlib.crc32(get_value('store_id').encode() + bytes(folder)):08x}"
        self._paths = Paths(folder / "config", folder, socket)
        self._here = LocalHost(self._paths)
        self._entry = _own_entry(host) if isinstance(host, RemoteHost) else None
        self.host: Host = self._here

    def cli(self, *words: str) -> Any:
        """Run its thurbox-cli, and give the JSON."""
        variables = [f"{name}={value}" for name, value in self._paths.as_environment().items()]
        program = [sys.executable, "-Pm", "thurbox.cli", "--json", *words]
        verb = f"`{shlex.join(words[:2])}`"
        try:
            result = self._here.run(
                ["env", *variables, *program], timeout=_CALL_SECONDS, check=False
            )
        except TimedOut:
            raise TimedOut(f"{verb} did not finish within {_CALL_SECONDS} s") from None
        if result.code:
            raise ThurboxError(f"{verb}: {result.complaint.removeprefix('error: ')[-1000:]}")
        return json.loads(result.stdout)

    def last_logged(self) -> str:
        """The last line of its log, which holds what failed in the background."""
        log = self._here.read(str(self._paths.log), -1000) or b""
        return log.decode(errors="replace").strip().rpartition("\n")[2]

    def install(self, agent: AgentEntry) -> None:
        import tomlkit

        self.remove()
        files: dict[str, dict[str, Any]] = {
            "settings.toml": _QUIET_SETTINGS,
            "agents.toml": {"agents": [_as_table(agent)]},
            "hosts.toml": {"hosts": [_as_table(self._entry)] if self._entry else []},
        }
        for name, content in files.items():
            self._here.write(str(self._paths.config_dir / name), tomlkit.dumps(content).encode())
        self.cli("session", "list")  # Makes the store.
        self.host = self._far_host() or self._here

    def remove(self) -> None:
        """End all that it started, and delete all that it wrote."""
        if not self._paths.data_dir.exists():
            return
        # Here first, where a keeper may still be looking at the other host.
        _end_server(self._here)
        if far := self._far_host():
            _end_server(far)
            far.remove(far.data_dir)
            far.disconnect()
        self._here.remove(self._here.data_dir)

    def _far_host(self) -> RemoteHost | None:
        """The host as this installation sees it, with a data folder of its own there."""
        if not (self._entry and self._paths.database.exists()):
            return None
        with closing(SqliteDatabase(str(self._paths.database))) as store:
            if not store.table_exists("value"):
                return None
            (row,) = Value.select().where(Value.key == "store_id").execute(store)
        transport = SshHost if self._entry.destination else ExecHost
        host = transport(self._entry, self._paths.socket, row.value)
        host.machine = None  # The record in this process's store is of the user's installation.
        return host


def _own_entry(host: RemoteHost) -> HostEntry:
    """The user's way to a host, without their socket and folder there."""
    # Over the connection that is open, since `host login` may be the only way in.
    options = host.sharing_options() if isinstance(host, SshHost) else ()
    return msgspec.structs.replace(host.entry, socket=None, worktrees_dir=None, ssh_opts=options)


def _as_table(entry: AgentEntry | HostEntry) -> dict[str, Any]:
    return {key: value for key, value in msgspec.structs.asdict(entry).items() if value}


def _end_server(host: Host) -> None:
    question = Tmux(host).argv("-N", "display-message", "-p", "#{pid} #{socket_path}")
    pid, _, socket = host.run(question, check=False).text.removesuffix("\n").partition(" ")
    if pid.isdigit():
        end_processes(host, None, [int(pid)])
        host.remove(socket)
