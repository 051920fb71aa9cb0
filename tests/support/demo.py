"""`thurbox --demo` in a real terminal."""

from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.terminal import Terminal
from tests.support.waiting import until


@contextmanager
def running_demo(world, program):
    """Gives its terminal and its home. Afterwards it is killed, and must leave nothing behind."""
    terminal = Terminal(world, [program, "--demo"], (140, 40), {"TOKEN": "the user's"})
    demo = psutil.Process(int(terminal.value("pane_pid")))
    (sweeper,) = until(lambda: [c for c in demo.children() if "thurbox.demo.home" in c.cmdline()])
    root = Path(sweeper.cmdline()[-1])
    try:
        yield terminal, root / "home"
    finally:
        with suppress(psutil.NoSuchProcess):
            demo.kill()
        until(lambda: not root.exists())
    assert not processes_in(root / "home")
    assert not world.data_dir.exists()


def processes_in(home):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if (variables := process.environ()).get("HOME") == str(home):
                found.append(variables)
    return found
