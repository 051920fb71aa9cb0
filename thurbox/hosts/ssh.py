"""A host behind the system's OpenSSH. All of thurbox's programs share one connection to it."""

import hashlib
import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from functools import cached_property

from thurbox.config.hosts import HostEntry
from thurbox.config.paths import private_socket_folder
from thurbox.errors import HostUnreachable, ThurboxError
from thurbox.hosts.base import DEFAULT_TIMEOUT, Result
from thurbox.hosts.remote import PROLOGUE, RemoteHost, opening, unmarked
from thurbox.hosts.scripts import script_beside
from thurbox.hosts.shell import LinkLost, as_printf

_SSH_FAILED = 255

# ssh keeps the first value that it is given: so `ssh_opts` wins over these, and these over
# ~/.ssh/config, where a setting for every host should not hand this one the user's keys.
_SETTINGS = (
    *("BatchMode=yes", "ForwardAgent=no", "ForwardX11=no"),
    *("RemoteCommand=none", "PermitLocalCommand=no", "EscapeChar=none"),
    *("ControlMaster=auto", "ControlPersist=600"),
    *("ConnectTimeout=10", "ServerAliveInterval=5", "ServerAliveCountMax=3"),
)
_STEADY_AGENT = script_beside(__file__, "sh/steady_agent")


class SshHost(RemoteHost):
    def __init__(self, entry: HostEntry, socket: str, store_id: str) -> None:
        super().__init__(entry, socket, store_id)
        self.backend_type = f"ssh:{entry.name}"

    def wrap(self, argv: Sequence[str], *, terminal: bool = False) -> list[str]:
        # The login shell reads this line. sh, fish and csh disagree on quotes, backslashes and
        # newlines inside quotes, but not on a backslash before a digit.
        script = os.fsencode(f"{opening(terminal)}; exec {shlex.join(argv)}")
        escaped = as_printf(script, rb"[^\w ./:=,+@-]").decode()
        line = f"""sh -c 'eval "$(printf "{escaped}")"'"""
        return self._ssh(line, "-t", "-o", "LogLevel=ERROR") if terminal else self._ssh(line, "-T")

    def log_in(self) -> int:
        """Open the shared connection on this terminal, where ssh may ask its questions."""
        command = self._ssh("exit", "-T", "-o", "BatchMode=no", "-o", "ControlPersist=yes")
        return subprocess.call(command, stdout=subprocess.DEVNULL, env=super()._environment())

    def sharing_options(self) -> tuple[str, ...]:
        """The `ssh_opts` with which any program uses this same connection."""
        # Of several -S, ssh takes the last.
        return ("-S", self._control_path, *self.entry.ssh_opts)

    def forward(self, here: int, there: int) -> None:
        """Lead a port of this machine's loopback to the host's, over the shared connection."""
        if complaint := self._control("forward", here, there):
            raise ThurboxError(self.located(f"ssh did not forward port {there}: {complaint}"))

    def cancel_forward(self, here: int, there: int) -> None:
        """Undo `forward`. One that has gone with its connection is no error."""
        self._control("cancel", here, there)

    def _control(self, command: str, here: int, there: int) -> str | None:
        """Send the shared connection a command about a forward. Gives its complaint, if any."""
        # Without the user's configuration, whose own forwards the command would also be about.
        options = ("-F", "none", "-S", self._control_path, "-O", command)
        argv = ["ssh", *options, "-L", f"127.0.0.1:{here}:localhost:{there}", "host"]
        try:
            done = subprocess.run(argv, input=b"", capture_output=True, timeout=DEFAULT_TIMEOUT)
        except subprocess.TimeoutExpired:
            return "it did not answer"
        return Result(done.returncode, b"", done.stderr).complaint if done.returncode else None

    @property
    def _prologue(self) -> str:
        return f"{PROLOGUE}\n{_STEADY_AGENT}thurbox_steady_agent {self._store_id}"

    def _shell_command(self) -> list[str]:
        return self._ssh("sh", "-T")

    def _ssh(self, line: str, *first: str) -> list[str]:
        assert self.entry.destination
        settings = (word for setting in _SETTINGS for word in ("-o", setting))
        options = [*first, *self.sharing_options(), *settings]
        return unmarked(["ssh", *options, "--", self.entry.destination, line])

    @cached_property
    def _control_path(self) -> str:
        folder = private_socket_folder()
        identity = repr((self._store_id, self.entry.destination, self.entry.ssh_opts))
        return f"{folder.replace('%', '%%')}/{hashlib.sha256(identity.encode()).hexdigest()[:16]}"

    def _environment(self) -> Mapping[str, str]:
        # BatchMode does not reach a jump host's ssh, which would open a window to ask.
        return {**super()._environment(), "SSH_ASKPASS_REQUIRE": "never"}

    def _explain(self, lost: LinkLost, connected: bool) -> HostUnreachable:
        log_in = f"`thurbox-cli host login {self.name}`"
        if not shutil.which("ssh"):
            return self._silent(lost, "install OpenSSH's client")
        if not connected and lost.code is not None and 0 <= lost.code < _SSH_FAILED:
            return self._not_posix(lost)
        if "Host key verification failed" in lost.complaint:
            return self._silent(lost, f"its key is unknown or has changed; see it with {log_in}")
        if "Permission denied" in lost.complaint:
            return self._silent(lost, f"load your key with `ssh-add`, or use {log_in}")
        return self._silent(lost)
