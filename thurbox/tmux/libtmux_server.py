"""libtmux's `Server`, with its commands run on a host.

Left to itself, libtmux starts tmux on this machine and waits for it with no timeout.
"""

from collections.abc import Callable, Sequence

import libtmux
from libtmux.common import tmux_cmd

from thurbox.hosts.base import Result

# libtmux's listings, such as `Server.sessions`, and its version checks do not go through `cmd`.
# With no such program they fail, where they would otherwise ask the user's own tmux.
_NO_PROGRAM = "/nonexistent/tmux"


class HostServer(libtmux.Server):
    """A server whose methods, and those of its sessions and windows, run through `run`.

    Their arguments reach tmux as arguments, so none may be a user's text.
    """

    def __init__(self, run: Callable[[Sequence[str]], Result]) -> None:
        super().__init__(tmux_bin=_NO_PROGRAM)
        self._run = run

    def cmd(self, cmd: str, *args: object, target: str | int | None = None) -> tmux_cmd:
        where = [] if target is None else ["-t", target]
        words = [str(word) for word in (cmd, *where, *args)]
        return _FinishedCommand(words, self._run(words))

    def session_at(self, target: str) -> libtmux.Session:
        """The session that a target names. This asks tmux nothing."""
        return libtmux.Session(server=self, session_id=target)

    def window_at(self, target: str) -> libtmux.Window:
        """The window that a target names. This asks tmux nothing."""
        return libtmux.Window(server=self, window_id=target)


class _FinishedCommand(tmux_cmd):
    """A command's outcome as libtmux reads it. The base class would run the command again."""

    def __init__(self, words: list[str], result: Result) -> None:
        self.cmd = words
        self.returncode = result.code
        self.stdout = result.stdout.decode(errors="replace").splitlines()
        self.stderr = [result.complaint] if result.code else []
