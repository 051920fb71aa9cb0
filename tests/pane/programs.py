"""Windows to look at, opened with no session behind them."""

import queue
import sys
from pathlib import Path

from tests.support import waiting
from tests.support.terminal import Terminal
from tests.support.waiting import until
from thurbox.tmux.windows import NewWindow, open_windows, target

APP = Path(__file__).with_name("app.py")


def run(site, script, *args, key="w", size=(60, 12)):
    """Run a shell script in a window that then stays open."""
    site.tmux.ensure_server(10_000)
    argv = ["sh", "-c", f"{script}\nexec sleep 600", "sh", *args]
    open_windows(site.tmux, [NewWindow(key, "launch", argv)], size)


def record(site, modes="", key="w"):
    """Run a program that sets terminal modes, and return a function that gives its input."""
    path = f"{site.home}/{key}.input"
    run(site, 'stty raw -echo; : >"$1"; printf "$2ready"; cat >"$1"', path, modes, key=key)
    until(lambda: "ready" in site.tmux.run("capture-pane", "-p", "-t", target(key)))
    return lambda: site.host.read(path)


def value(site, name, key="w"):
    return site.tmux.run("display-message", "-p", "-t", target(key), f"#{{{name}}}").strip()


def size(site, key="w"):
    return int(value(site, "pane_width", key)), int(value(site, "pane_height", key))


def open_pane(site, *flags, size=(62, 14)):
    """A real terminal that shows the window in a pane with a border."""
    return Terminal(site.world, [sys.executable, APP, site.name, "w", *flags], size)


class Watcher:
    def __init__(self, screens, site, key="w"):
        self._frames = queue.SimpleQueue()
        self.watch = screens.watch(site.name, key, self._frames.put)

    def until(self, condition):
        while True:
            self.watch.request_frame()
            frame = self._frames.get(timeout=waiting.TIMEOUT)
            if condition(frame):
                return frame

    def until_shown(self, text):
        return self.until(lambda frame: frame and text in "\n".join(frame.rows))
