"""A host behind any command prefix, such as `kubectl exec -i pod --`."""

from collections.abc import Sequence

from thurbox.config.hosts import HostEntry
from thurbox.hosts.remote import RemoteHost


class ExecHost(RemoteHost):
    def __init__(self, entry: HostEntry, socket: str, store_id: str) -> None:
        super().__init__(entry, socket, store_id)
        self.backend_type = f"exec:{entry.name}"

    def wrap(self, argv: Sequence[str], *, terminal: bool = False) -> list[str]:
        prefix = self.entry.exec_tty if terminal and self.entry.exec_tty else self.entry.exec
        return [*prefix, *argv]
