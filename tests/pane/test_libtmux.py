"""One-off tmux work, which libtmux does on whichever host has the server."""

import os
import signal
import subprocess
import sys

import pytest

from tests.pane.programs import run, value
from tests.support.waiting import until
from thurbox.errors import ThurboxError, TimedOut
from thurbox.tmux import server
from thurbox.tmux.paste import delete_buffers
from thurbox.tmux.windows import close_on_exit, close_windows, list_windows


def test_closing_takes_exactly_the_named_windows_and_skips_missing_ones(site):
    for key in ("w", "w-shell", "x-shell"):
        run(site, "true", key=key)
    close_windows(site.tmux, ["x", "w"])
    assert set(list_windows(site.tmux)) == {"w-shell", "x-shell"}


def test_a_window_can_be_made_to_go_with_its_program(site):
    run(site, "read line; exit", key="w")
    run(site, "read line; exit", key="kept")
    close_on_exit(site.tmux, "w")
    for key in ("w", "kept"):
        site.tmux.run("send-keys", "-t", f"={key}:", "Enter")
    until(lambda: {k: w.dead for k, w in list_windows(site.tmux).items()} == {"kept": True})
    with pytest.raises(ThurboxError, match="tmux: "):
        close_on_exit(site.tmux, "w")


def test_only_the_named_buffers_are_deleted(site):
    delete_buffers(site.tmux, "one")  # With no server.
    run(site, "true")
    for name in ("a-one-text", "a-one-enter", "a-two-text"):
        site.tmux.run("set-buffer", "-b", name, "x")
    delete_buffers(site.tmux, "one")
    assert site.tmux.run("list-buffers", "-F", "#{buffer_name}") == "a-two-text\n"


def test_a_server_that_does_not_answer_is_a_timeout(site, monkeypatch):
    run(site, "true")
    pid = int(value(site, "pid"))
    monkeypatch.setattr(server, "TIMEOUT", 0.2)
    os.kill(pid, signal.SIGSTOP)
    try:
        with pytest.raises(TimedOut):
            close_windows(site.tmux, ["w"])
    finally:
        os.kill(pid, signal.SIGCONT)
        monkeypatch.setattr(server, "TIMEOUT", 15.0)


def test_libtmux_never_runs_a_tmux_of_its_own(local):
    run(local, "true")
    with pytest.raises(ThurboxError), local.tmux.libtmux() as libtmux:
        libtmux.raise_if_dead()


def test_starting_the_server_and_opening_windows_do_not_import_libtmux(world):
    probe = """
import sys
from thurbox.ops.core import Core
from thurbox.tmux.windows import NewWindow, list_windows, open_windows
tmux = Core().tmux()
tmux.ensure_server(100)
open_windows(tmux, [NewWindow("w", "launch", ["cat", "-"])], (80, 24))
print(*list_windows(tmux), "libtmux" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "w False\n"
