"""What every operation is given: the store, the settings, the hosts, and who is asking."""

import copy
import os
import threading
from collections.abc import Callable, Mapping

from thurbox.config.files import Config
from thurbox.config.paths import Paths
from thurbox.errors import NotFound
from thurbox.hosts.base import Host
from thurbox.hosts.container import ContainerHost
from thurbox.hosts.exec import ExecHost
from thurbox.hosts.local import LOCAL, LocalHost
from thurbox.hosts.pod import PodHost
from thurbox.hosts.qemu import VmHost
from thurbox.hosts.search_path import is_within, projects_of_shell
from thurbox.hosts.ssh import SshHost
from thurbox.store.boxes import KUBERNETES, QEMU, Box, is_box
from thurbox.store.database import open_store
from thurbox.store.locks import FileLock
from thurbox.store.sessions import Session
from thurbox.store.values import get_value
from thurbox.tmux.server import Tmux


class Core:
    """The paths, configuration, hosts and caller of one program. Safe to share between threads."""

    def __init__(self, *, operator: bool = False) -> None:
        """Open the store. `operator` is a person at the dashboard, even one inside a session."""
        self.paths = Paths.from_environment()
        self.config = Config(self.paths.config_dir)
        self.login = _as_called()
        # What launches inherit.
        self.environment: Mapping[str, str] = self.login
        self.is_operator = operator
        # Set by a front end that has a terminal on which git can ask for a passphrase.
        self.terminal: Callable[[Callable[[], int]], int] | None = None
        self.caller_id = None if operator else os.environ.get("THURBOX_SESSION") or None
        here = LocalHost(self.paths)
        self._servers = {LOCAL: Tmux(here)}
        self._connecting = threading.Lock()
        open_store(self.paths)
        here.distrust([*projects_of_shell(self.login), *_folders_worked_in(here)])

    def host(self, name: str = LOCAL) -> Host:
        return self.tmux(name).host

    def host_names(self) -> list[str]:
        return [LOCAL, *(entry.name for entry in self.config.hosts.hosts)]

    def tmux(self, name: str = LOCAL) -> Tmux:
        """The tmux server of the host with this name."""
        if name == LOCAL:
            return self._servers[name]
        if is_box(name):
            return self._box_server(name)
        entries = {entry.name: entry for entry in self.config.hosts.hosts}
        if name in self.config.hosts.cluster_names:
            raise NotFound(f"{name} is a cluster, and no host; for a pod there, use `--cluster`")
        if name not in entries:
            known = ", ".join(self.host_names())
            raise NotFound(f"no host named {name!r} in hosts.toml; there are: {known}")
        with self._connecting:
            server = self._servers.get(name)
            if server is None or getattr(server.host, "entry", None) != entries[name]:
                transport = SshHost if entries[name].destination else ExecHost
                host = transport(entries[name], self.paths.socket, get_value("store_id"))
                server = self._servers[name] = Tmux(host)
            return server

    def acting_for(self, environment: Mapping[str, str], caller_id: str | None) -> "Core":
        """A copy with another caller and environment, to do now what that caller asked earlier."""
        other = copy.copy(self)
        other.environment, other.caller_id, other.is_operator = environment, caller_id, False
        return other

    def lock(self, name: str) -> FileLock:
        return FileLock(self.paths.locks / name)

    def _box_server(self, name: str) -> Tmux:
        outside = self.host()
        with self._connecting:
            if name not in self._servers:
                if not (box := Box.get_or_none(Box.host == name)):
                    raise NotFound(f"no box named {name!r}; it goes when its session is purged")
                self._servers[name] = Tmux(self._box_host(box, outside))
            return self._servers[name]

    def _box_host(self, box: Box, outside: Host) -> Host:
        store_id = get_value("store_id")
        if box.engine == KUBERNETES:
            return PodHost(box, outside, store_id, self.config)
        return (VmHost if box.engine == QEMU else ContainerHost)(box, outside, store_id)


def _as_called() -> dict[str, str]:
    """This program's variables, with the one that a session's thurbox-cli has set aside."""
    variables = dict(os.environ)
    if set_aside := variables.pop("THURBOX_PYTHONPATH", None):
        variables["PYTHONPATH"] = set_aside
    return variables


def _folders_worked_in(here: Host) -> set[str]:
    """The folders of this machine's sessions, with the checkouts around them."""
    rows = Session.select(Session.cwd, Session.repo_path, Session.extra_dirs).distinct()
    is_outside = ~Session.cwd.startswith(f"{here.data_dir}/") | Session.workspace.is_null(False)
    folders = set()
    for row in rows.where(Session.host == LOCAL, is_outside).namedtuples():
        top = row.repo_path if is_within(row.cwd, row.repo_path) else row.cwd
        folders |= {top, *row.extra_dirs}
    return folders
