"""What hosts behind a transport share: their folders, and telling a dead link from a failure."""

from collections.abc import Sequence
from functools import cached_property

from thurbox.config.hosts import HostEntry
from thurbox.errors import HostUnreachable
from thurbox.hosts.base import Host, Result

# Printed by the host around the command. Without the last, the exit code is the transport's.
_BEGIN, _END = "thurbox:begin", "thurbox:end"
_BRACKETED = f'printf {_BEGIN}; "$@"; code=$?; printf {_END} >&2; exit $code'


class RemoteHost(Host):
    def __init__(self, entry: HostEntry, socket: str, store_id: str) -> None:
        self.name = entry.name
        self.socket = entry.socket or socket
        self.entry = entry
        self._store_id = store_id

    @property
    def home(self) -> str:
        return self._folders[0]

    @property
    def data_dir(self) -> str:
        # Apart from the host's own thurbox, and from anyone else who uses it as a host.
        return f"{self._folders[1]}/thurbox/remote/{self._store_id}"

    @property
    def worktrees_dir(self) -> str:
        chosen = self.entry.worktrees_dir
        if not chosen:
            return super().worktrees_dir
        return chosen if chosen.startswith("/") else f"{self.home}/{chosen.removeprefix('~/')}"

    @cached_property
    def _folders(self) -> list[str]:
        script = """cd && home=$(pwd -P) &&
            printf '%s\\0%s' "$home" "${XDG_DATA_HOME:-$home/.local/share}\""""
        return self.sh(script).text.split("\0")

    def _run(self, argv: Sequence[str], stdin: bytes, timeout: float | None) -> Result:
        result = super()._run(["sh", "-c", _BRACKETED, "sh", *argv], stdin, timeout)
        stderr, ended, _ = result.stderr.rpartition(_END.encode())
        if not ended:
            raise HostUnreachable(f"host {self.name} does not answer: {result.complaint}")
        # Whatever comes before the first mark is a login banner.
        return Result(result.code, result.stdout.partition(_BEGIN.encode())[2], stderr)
