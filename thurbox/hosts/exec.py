"""A host behind any command prefix, such as `kubectl exec -i pod --`."""

import shutil
from collections.abc import Sequence

from thurbox.config.hosts import HostEntry
from thurbox.errors import HostUnreachable
from thurbox.hosts.base import NOT_FOUND
from thurbox.hosts.remote import RemoteHost, opening, unmarked
from thurbox.hosts.shell import LinkLost

_CANNOT_RUN = (126, NOT_FOUND)


class ExecHost(RemoteHost):
    def __init__(self, entry: HostEntry, socket: str, store_id: str) -> None:
        super().__init__(entry, socket, store_id)
        self.backend_type = f"exec:{entry.name}"

    def wrap(self, argv: Sequence[str], *, terminal: bool = False) -> list[str]:
        prefix = self.entry.exec_tty if terminal and self.entry.exec_tty else self.entry.exec
        return [*prefix, "sh", "-c", f'{opening(terminal)}; exec "$@"', "sh", *argv]

    def _shell_command(self) -> list[str]:
        return unmarked([*self.entry.exec, "sh"])

    def _explain(self, lost: LinkLost, connected: bool) -> HostUnreachable:
        if not shutil.which(self.entry.exec[0]):
            return self._silent(lost, f"install {self.entry.exec[0]}, or correct hosts.toml")
        if not connected and lost.code in _CANNOT_RUN:
            return self._not_posix(lost)
        if not connected and lost.code == 0:
            return self._silent(lost, "its exec command must pass standard input on, as with -i")
        return self._silent(lost)
