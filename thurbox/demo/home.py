"""The demo's scratch home, which goes with all that runs in it however the demo ends."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from thurbox.config.paths import Paths
from thurbox.hosts.local import LocalHost
from thurbox.hosts.process_table import process_table
from thurbox.hosts.processes import end_processes

# What describes the terminal and finds programs. No token or setting of the user's is among it.
_KEPT = re.compile(
    r"PATH|TERM(INFO.*|_PROGRAM.*)?|COLORTERM|NO_COLOR|TMUX|LANG|LC_.*|TZ|(WAYLAND_)?DISPLAY"
    r"|XAUTHORITY|SSH_TTY|USER|LOGNAME|EDITOR|VISUAL|PYTHONPATH"
)
_NO_LIMIT = 1  # as a limit on file locks, which no process has
_GIT_CONFIG = """\
[user]
name = Demo
email = demo@example.com
[init]
defaultBranch = main
[maintenance]
auto = false
"""


@contextmanager
def scratch_home() -> Iterator[Path]:
    """Give this process, and all that it starts, a home, a data folder and a tmux of their own."""
    # Not TMPDIR, which on macOS is too long for a socket's path.
    root = Path(tempfile.mkdtemp(prefix="thurbox-demo-", dir="/tmp")).resolve()
    outside, home = dict(os.environ), root / "home"
    # It sweeps up when its input ends, as that does even if this process is killed.
    sweeper = [sys.executable, "-Pm", __name__, str(root)]
    with subprocess.Popen(sweeper, stdin=subprocess.PIPE, cwd="/", start_new_session=True):
        for folder in (home, root / "bin", root / "tmp"):
            folder.mkdir()
        (home / ".gitconfig").write_text(_GIT_CONFIG)
        (root / "bin/python3").symlink_to(os.path.realpath(sys.executable))
        os.environ.clear()
        os.environ.update({name: outside[name] for name in filter(_KEPT.fullmatch, outside)})
        os.environ.update(
            HOME=str(home),
            PATH=f"{root}/bin:{outside.get('PATH', os.defpath)}",
            SHELL="/bin/sh",
            TMPDIR=str(root / "tmp"),
            TMUX_TMPDIR=str(root),
            GIT_CONFIG_NOSYSTEM="1",
        )
        try:
            yield home
        finally:
            os.environ.clear()
            os.environ.update(outside)


def _sweep(root: str) -> None:
    host = LocalHost(Paths(Path(root), Path(root), ""))
    for _ in range(5):  # One may have started another as it went.
        if not (running := process_table(host).marked("TMUX_TMPDIR", root, _NO_LIMIT)):
            break
        end_processes(host, None, running)
    host.remove(root)


if __name__ == "__main__":
    sys.stdin.read()
    _sweep(sys.argv[1])
