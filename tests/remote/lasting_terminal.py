"""Runs a command on a terminal of its own that outlasts this program, as `kubectl exec -t` does."""

import os
import pty
import subprocess
import sys
import termios
from contextlib import suppress

outer, inner = pty.openpty()
termios.tcsetwinsize(inner, termios.tcgetwinsize(0))
subprocess.Popen(
    ["sleep", "600"],
    pass_fds=[outer],
    start_new_session=True,
    stdout=subprocess.DEVNULL,
    stderr=subprocess.DEVNULL,
)
program = subprocess.Popen(sys.argv[1:], preexec_fn=lambda: os.login_tty(inner))
os.close(inner)
with suppress(OSError):
    while data := os.read(outer, 4096):
        os.write(1, data)
sys.exit(program.wait())
