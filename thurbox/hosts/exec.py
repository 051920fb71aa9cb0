"""A host behind any command prefix, such as `kubectl exec -i pod --`."""

import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Sequence

from thurbox.config.hosts import HostEntry
from thurbox.config.paths import Paths
from thurbox.errors import HostUnreachable, ThurboxError
from thurbox.hosts.base import NOT_FOUND, Result
from thurbox.hosts.local import LocalHost
from thurbox.hosts.processes import end_processes, mark_command
from thurbox.hosts.remote import CONNECT_SECONDS, RemoteHost, opening, unmarked
from thurbox.hosts.scripts import script_beside
from thurbox.hosts.shell import LinkLost

_CANNOT_RUN = (126, NOT_FOUND)
_NO_TERMINAL = 45
# The programs that can connect to a port, the better first, each with its words before the port.
_CONNECTORS = {"bash": ("-c", script_beside(__file__, "sh/connect"), "bash"), "nc": ("localhost",)}
_FORWARDER = (sys.executable, "-Pm", "thurbox.hosts.forwarder")


class ExecHost(RemoteHost):
    def __init__(self, entry: HostEntry, socket: str, store_id: str) -> None:
        super().__init__(entry, socket, store_id)
        self.backend_type = f"exec:{entry.name}"

    def wrap(self, argv: Sequence[str], *, terminal: bool = False) -> list[str]:
        prefix = self.entry.exec_tty if terminal and self.entry.exec_tty else self.entry.exec
        return [*prefix, "sh", "-c", f'{opening(terminal)}; exec "$@"', "sh", *argv]

    def forward(self, here: int, there: int) -> None:
        """Listen in a process of its own, which carries each connection through the prefix."""
        if not (found := self.which(list(_CONNECTORS))):
            raise ThurboxError(f"its host has neither {' nor '.join(_CONNECTORS)}")
        name, path = next(iter(found.items()))
        connect = self.wrap(self._guarded([path, *_CONNECTORS[name], str(there)]))
        key = self._forward_key(here)
        try:
            listener = socket.create_server(("127.0.0.1", here))
        except OSError:
            raise ThurboxError(f"port {here} of this machine is in use") from None
        detach = f'{mark_command(key)}; "$@" >/dev/null 2>&1 &'
        with listener:
            subprocess.run(
                ["sh", "-c", detach, "sh", *_FORWARDER, str(listener.fileno()), *connect],
                cwd="/",
                env={**self._environment(), "THURBOX_SESSION": key},
                pass_fds=[listener.fileno()],
                start_new_session=True,
                check=True,
            )

    def cancel_forward(self, here: int, there: int) -> None:
        end_processes(LocalHost(Paths.from_environment()), self._forward_key(here))

    def _forward_key(self, port: int) -> str:
        """What the processes of a forward are marked with, in the place of a session's id."""
        return f"forward-{self._store_id}-{port}"

    def require_terminal(self) -> None:
        if not self.machine:  # A box, whose prefixes are thurbox's own.
            return
        ask = self._guarded(["sh", "-c", f"[ -t 0 ] || exit {_NO_TERMINAL}"])
        outer, inner = os.openpty()
        try:
            trial = subprocess.run(
                self.wrap(ask, terminal=True),
                stdin=inner,
                capture_output=True,
                env=self._environment(),
                start_new_session=True,
                timeout=CONNECT_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            cause = error.strerror if isinstance(error, OSError) else "it did not answer"
        else:
            if not trial.returncode:
                return
            said = Result(trial.returncode, b"", trial.stdout + trial.stderr).complaint
            cause = "it gives no terminal" if trial.returncode == _NO_TERMINAL else said
        finally:
            os.close(outer)
            os.close(inner)
        key, verb = ("exec_tty", "correct") if self.entry.exec_tty else ("exec", "add")
        raise ThurboxError(
            f"{self.name} cannot be attached to through its {key} ({cause}); {verb} exec_tty in "
            "hosts.toml, as a prefix that gives a terminal, such as `kubectl exec -it POD --`"
        )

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
