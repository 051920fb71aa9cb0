"""The pane in a real terminal, with the real driver."""

import json
import os
import signal
import sys

import pytest

from tests.pane.programs import APP, open_pane, record, run, size
from tests.support.admin import turn_off_admin
from tests.support.creating import create_session
from tests.support.terminal import Terminal
from tests.support.waiting import until
from tests.support.world import BIN
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.sessions.terminal import capture
from thurbox.tmux.windows import close_windows

# What the terminal sends, and what the program must get.
KEYS = {
    **{key: key for key in ("a", "é", "修", "🐛", "\r", "\n", "\t", "\x7f", "\b", "\0", "\x03")},
    **{key: key for key in ("\x10", "\x11", "\x1a", "\x1b\r", "\x1bb", "\x1bF", "\x1b\x7f")},
    **{key: key for key in ("\x1b[Z", "\x1b[A", "\x1b[1;5D", "\x1b[1;3C", "\x1bOP", "\x1b[15~")},
    "\x1b[13;2u": "\x1b\r",
    "\x1b[27;2;13~": "\x1b\r",
    "\x1b[99;5u": "\x03",
    "\x1b[27u": "\x1b",
    "\x1b[H": "\x1b[1~",
    "\x1b": "\x1b",
}


def expect(received, expected):
    until(lambda: received() == expected, explain=received)


def clipboard(terminal):
    return terminal.tmux("list-buffers") and terminal.tmux("show-buffer")


def mouse(terminal, button, x, y, end="M"):
    """At a cell of the pane, inside its border."""
    terminal.type(f"\x1b[<{button};{x + 2};{y + 2}{end}")


def test_every_key_reaches_the_program(site):
    received = record(site, r"\033[?2004h")
    terminal = open_pane(site)
    terminal.wait_for("ready")
    terminal.paste("two\nlines")
    terminal.type("".join(KEYS))
    expect(received, ("\x1b[200~two\rlines\x1b[201~" + "".join(KEYS.values())).encode())


@pytest.mark.parametrize("way_in", ["\r", "a"], ids=["embedded", "attached"])
def test_shift_enter_and_ctrl_j_make_one_prompt_of_three_lines(world, local, way_in):
    turn_off_admin(world)
    world.add_standin()
    session = world.cli("session", "create", "--agent", "standin")
    terminal = Terminal(world, [BIN / "thurbox"])
    terminal.wait_for("stand-in ready")
    terminal.type(way_in)
    terminal.wait_for("back")
    terminal.type("a\x1b[13;2ub\nc\r")
    terminal.wait_for("reply: a / b / c")
    assert local.turns(session["id"]) == ["a\nb\nc"]


def test_a_program_gets_the_mouse_and_cursor_keys_as_it_asked(local):
    received = record(local, r"\033[?1h\033[?1002h\033[?1006h")
    terminal = open_pane(local)
    terminal.wait_for("ready")
    terminal.type("\x1b[A")
    expected = "\x1bOA"
    mouse(terminal, 35, 1, 1)  # It did not ask for moves with no button down.
    for button, x, end in ((0, 3, "M"), (32, 4, "M"), (0, 4, "m"), (64, 4, "M"), (18, 9, "M")):
        mouse(terminal, button, x, 2, end)
        expected += f"\x1b[<{button};{x + 1};3{end}"
    expect(received, expected.encode())


def test_colours_wide_text_and_the_cursor_are_in_place_and_follow_a_resize(local):
    run(local, r"printf '\033[1;38;2;1;2;3mtrue\033[0m 修复🐛\tx\n\033(0lqk\033(B \033[48;5;99mab'")
    terminal = open_pane(local)
    lines = terminal.wait_for("┌─┐ ab").splitlines()
    assert lines[1] == "│true 修复🐛     x" + " " * 43 + "│"
    styled = terminal.screen(ansi=True)
    assert "38;2;1;2;3m" in styled and "48;5;99m" in styled

    def cursor():
        return [terminal.value(f"cursor_{name}") for name in ("flag", "x", "y")]

    until(lambda: cursor() == ["1", "7", "2"], explain=cursor)
    terminal.resize(40, 20)
    until(lambda: size(local) == (38, 18))
    terminal.wait_for("│true 修复🐛     x" + " " * 21 + "│")
    close_windows(local.tmux, ["w"])
    terminal.wait_for("no window")
    until(lambda: cursor()[0] == "0")


def test_what_a_program_prints_cannot_command_the_outer_terminal(world, local):
    hostile = (
        r"\033]2;stolen\a\033Ptmux;\033\033]2;stolen\a\033\\"
        r"\033]8;;file:///stolen\033\\link\033]8;;\033\\ \302\233stolen-not [b]markup[/]\n"
        r"%%end 1 1 1\n%%exit\n"
    )
    run(local, f"read line; printf '{hostile}'; echo over")
    terminal = open_pane(local)
    (log := world.root / "outer").touch()
    terminal.tmux("pipe-pane", f"cat >{log}")
    until(lambda: terminal.value("cursor_flag") == "1" and terminal.value("alternate_on") == "1")
    terminal.wait_for("╭")
    until(lambda: terminal.value("cursor_x") == "1")
    terminal.press("Enter")
    terminal.wait_for("link", "[b]markup[/]", "%exit", "over")
    until(lambda: b"over" in log.read_bytes())
    for forbidden in (b"\x1b]2;", b"\x1b]8", b"\x1bP", b"\xc2\x9b"):
        assert forbidden not in log.read_bytes()


def test_scrollback_by_wheel_search_and_selection(local):
    long = "start-" + "x" * 70 + "-end"
    run(local, f"echo {long}; seq -f 'line %g' 500; cat")
    terminal = open_pane(local)
    terminal.tmux("set", "-s", "set-clipboard", "on")
    terminal.wait_for("line 500")
    mouse(terminal, 64, 5, 5)
    terminal.wait_for("line 487", "3 more below")
    terminal.type("hi")
    terminal.wait_for("line 500", "│hi")

    mouse(terminal, 0, 5, 0)
    mouse(terminal, 32, 6, 1)
    mouse(terminal, 0, 6, 1, "m")
    until(lambda: clipboard(terminal) == "490\nline 49", explain=lambda: clipboard(terminal))

    terminal.press("F12")
    terminal.type("/line 12\rn")
    terminal.wait_for("10 of 11", "line 128")
    terminal.type("Vjy")
    until(lambda: clipboard(terminal) == "line 128\nline 129")
    terminal.type("/X-END")
    terminal.wait_for("not found")
    terminal.type("\x15x-end\ry")
    until(lambda: clipboard(terminal) == long, explain=lambda: clipboard(terminal))
    terminal.type("q!")
    terminal.wait_for("line 500", "│hi!")


def test_rows_are_not_painted_over_a_toast(local):
    run(local, "echo ready; read line; seq -f 'row %g' 50")
    terminal = open_pane(local)
    terminal.wait_for("ready")
    terminal.press("F11")
    terminal.wait_for("a toast")
    terminal.press("Enter")
    assert "a toast" in terminal.wait_for("row 41", "row 50")


def test_a_tile_shows_the_bottom_of_the_content_and_resizes_nothing(local):
    run(local, "seq 20; printf 'Allow? '; read answer; echo said $answer", size=(120, 40))
    born = size(local)
    terminal = open_pane(local, "tile", size=(30, 7))
    assert "│17 " in terminal.wait_for("Allow?").splitlines()[1]
    terminal.type("y\r")
    terminal.wait_for("said y")
    assert size(local) == born


@pytest.mark.parametrize("ending", ["hangup", "stop and continue"])
def test_the_driver_survives_signals(local, ending):
    received = record(local)
    terminal = open_pane(local)
    terminal.wait_for("ready")
    pid = int(terminal.value("pane_pid"))
    if ending == "hangup":
        terminal.tmux("kill-server")
        until(lambda: local.tmux.run("list-sessions", "-F", "#S") == "w\n")
    else:
        os.kill(pid, signal.SIGSTOP)
        os.kill(pid, signal.SIGCONT)
        terminal.type("still here")
        expect(received, b"still here")


def test_scrollback_reaches_the_conversation_of_an_agent_on_the_alternate_screen(world, site):
    turn_off_admin(world)
    draws = r"printf '\033[?1049h\033[?1000hthe last reply'; exec cat"
    (world.bin / "copilot").write_text(f"#!/bin/sh\n{draws}")
    (world.bin / "copilot").chmod(0o700)
    session = create_session(
        world.core, SessionRequest(host=site.name, repo_path=site.home, agent="copilot")
    ).session
    long = "the first words, " + "and more " * 30 + "\x1b]2;end\a"
    said = [("user", long), *(("assistant", f"reply {number}") for number in range(80))]
    events = [{"type": f"{who}.message", "data": {"content": text}} for who, text in said]
    log = f"{site.home}/.copilot/session-state/{session.agent_session_id}/events.jsonl"
    site.write(log, "".join(json.dumps(event) + "\n" for event in events))

    terminal = Terminal(world, [sys.executable, APP, site.name, session.id], (62, 14))
    terminal.tmux("set", "-s", "set-clipboard", "on")
    terminal.wait_for("the last reply")
    mouse(terminal, 64 + 4, 5, 5)  # With Shift, since the program has the mouse.
    terminal.wait_for("reply 79", "the saved conversation is above", "the last reply")
    terminal.press("F12")
    terminal.type("/first words\ry")
    terminal.wait_for("│> the first words, and more")
    until(
        lambda: clipboard(terminal) == f"> {long[:-8]}]2;end", explain=lambda: clipboard(terminal)
    )
    assert "the first words" in capture(world.core, session, 200)["output"]
