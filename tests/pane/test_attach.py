import sys

import pytest

from tests.pane.programs import Watcher, record, run, size, value
from tests.pane.test_terminal import clipboard, expect
from tests.support.terminal import Terminal
from tests.support.waiting import until
from thurbox.ops.sessions.screens import Screens

ATTACH = """
import sys
from thurbox.ops.core import Core
from thurbox.tmux.attach import attach
from thurbox.tmux.colours import ask_terminal
attach(Core().tmux(sys.argv[1]), "w", sys.argv[2], ["ctrl+\\\\", "f12"], ask_terminal())
print("came back")
"""


def attach(site, label="api"):
    """The test's terminal is itself a tmux, as a user's own would be."""
    terminal = Terminal(site.world, [sys.executable, "-c", ATTACH, site.name, label], (100, 30))
    terminal.wait_for("Ctrl+\\ or F12: back", label)
    return terminal


@pytest.mark.parametrize("key", ["\x1c", "\x1b[27;5;92~", "\x1b[24~"], ids=repr)
def test_an_attach_has_the_size_until_it_ends(core, site, key):
    run(site, r"printf '\033[38;2;1;2;3mhello'")
    screens = Screens(core)
    watcher = Watcher(screens, site)
    watcher.watch.resize((50, 10))
    watcher.until(lambda frame: frame and frame.size == (50, 10))
    terminal = attach(site, "#[fg=red]#{pid} 100% ; 修复")
    watcher.until(lambda frame: frame.size == (100, 29))
    terminal.wait_for("hello")
    assert "38;2;1;2;3m" in terminal.screen(ansi=True)
    watcher.watch.resize((52, 10))
    watcher.until(lambda frame: frame)
    assert size(site) == (100, 29)
    terminal.type(key)
    terminal.wait_for("came back")
    watcher.until(lambda frame: frame.size == (52, 10))
    screens.close()


def test_keys_go_to_the_program_whatever_the_users_tmux_configuration_says(world, local):
    (world.home / ".tmux.conf").write_text("bind -n a kill-window\nset -g prefix C-a\n")
    received = record(local)
    terminal = attach(local)
    terminal.type("a\x01\x02x\x02%\x1b[13;2u\x1b[<2;5;5M\x1b[<2;5;5m\n\x1bb\x03")
    expect(received, b"a\x01\x02x\x02%\x1b\r\n\x1bb\x03")
    assert value(local, "window_panes") == "1"
    bound = local.tmux.run("list-keys")
    assert not any(word in bound for word in ("kill-", "split-", "menu", "new-"))


def test_the_wheel_scrolls_and_a_drag_copies(local):
    run(local, "seq -f 'line %g' 200")
    terminal = attach(local)
    terminal.wait_for("line 200")
    terminal.tmux("set", "-s", "set-clipboard", "on")
    terminal.type("\x1b[<0;1;1M\x1b[<32;3;1M")
    terminal.wait_for("q live")
    terminal.type("\x1b[<32;9;1M\x1b[<0;9;1m")
    until(lambda: clipboard(terminal).startswith("line 173"), explain=lambda: clipboard(terminal))
    terminal.type("\x1b[<64;5;5M" * 4)
    terminal.wait_for("line 165", "q live")
    terminal.type("\x1c")
    terminal.wait_for("came back")
    assert value(local, "pane_in_mode") == "0"
