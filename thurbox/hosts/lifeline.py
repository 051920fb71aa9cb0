"""Ending a program on another host when the terminal that it ran on has gone.

`kubectl exec -t` and its like leave their program running when they are killed, and so does sshd
when a link goes silent. They do pass on the end of a plain standard input, so a second connection
without a terminal stands by to hang up.
"""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from thurbox.hosts.base import Host
from thurbox.hosts.scripts import script_beside

BEAT_SECONDS, SILENT_SECONDS = 5.0, 30

_ON_TERMINAL = script_beside(__file__, "sh/on_terminal")
_LIFELINE = script_beside(__file__, "sh/lifeline")


@contextmanager
def on_a_lifeline(host: Host, argv: Sequence[str], *, expendable: bool) -> Iterator[list[str]]:
    """Yields the command to run in the place of `argv`. Its program does not outlive the block.

    An `expendable` program is also ended when the link has only been silent.
    """
    pid_file = f"{host.data_dir}/terminals/{os.urandom(6).hex()}"
    patience = str(SILENT_SECONDS) if expendable else ""
    is_over = threading.Event()

    def hold() -> None:
        with (
            suppress(OSError),
            host.stream(["sh", "-c", _LIFELINE, "sh", pid_file, patience]) as line,
        ):
            assert line.stdin
            while not is_over.wait(BEAT_SECONDS):
                line.stdin.write(b"\n")
            line.communicate()

    threading.Thread(target=hold, name="lifeline", daemon=True).start()
    try:
        yield ["sh", "-c", _ON_TERMINAL, "sh", pid_file, *argv]
    finally:
        is_over.set()
