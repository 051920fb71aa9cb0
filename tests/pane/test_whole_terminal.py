"""What programs ask of a terminal beyond text and keys, in the real dashboard and attached."""

import base64
import re

import pytest

from tests.pane.programs import value
from tests.pane.test_terminal import clipboard
from tests.support.admin import turn_off_admin
from tests.support.desktop import Desktop, on_a_desktop
from tests.support.driver import Driver
from tests.support.terminal import Terminal
from tests.support.waiting import until
from tests.support.world import BIN

both_ways = pytest.mark.parametrize("way_in", ["\r", "a"], ids=["embedded", "attached"])
FOCUS_IN, FOCUS_OUT = "\x1b[I", "\x1b[O"
ASK_BACKGROUND = "\x1b]11;?\a"


class Program:
    """A session whose program records its input, and prints whatever the test likes."""

    def __init__(self, site, name, prints="", repo=None, agent=None):
        """With `agent`, thurbox takes it for that CLI."""
        self.site, self._input = site, f"{site.home}/{name}.input"
        ready, program = f"{prints}{name} is ready\r\n", site.world.bin / (agent or name)
        program.write_text(
            f"#!/bin/sh\nstty raw -echo; exec 3>{self._input}; printf %s '{ready}'; exec cat >&3"
        )
        program.chmod(0o700)
        driver = Driver(site, agent, repo or site.home)
        self.session = driver.start(name=name, command=[] if agent else [str(program)])
        driver.wait_for_text(self.session, "is ready")

    def print(self, text):
        tty = value(self.site, "pane_tty", self.session.id)
        self.site.run("sh", "-c", 'cat >"$1"', "sh", tty, stdin=text)

    def received(self):
        return self.site.host.read(self._input).decode()

    def wait_for(self, pattern):
        return until(lambda: re.search(pattern, self.received()), explain=self.received)

    def wait_until_last(self, text):
        self.wait_for(re.escape(text) + r"\Z")


def dashboard(world, shown, env=None):
    turn_off_admin(world)
    terminal = Terminal(world, [BIN / "thurbox"], env=env)
    terminal.tmux(
        "set", "-s", "set-clipboard", "on", ";", "set", "-g", "window-style", "bg=#abcdef"
    )
    terminal.wait_for("1 Sessions")
    terminal.type(f"/{shown}\r")
    terminal.wait_for(f"{shown} is ready", "Enter type", "clear filter")
    return terminal


def go_in(terminal, way_in):
    terminal.type(way_in)
    terminal.wait_for(": back" if way_in == "a" else "back to the list")


def copy(text):
    return f"\x1b]52;c;{base64.b64encode(text.encode()).decode()}\a"


def click(terminal, text, button=0, times=1):
    lines = terminal.wait_for(text).splitlines()
    y, line = next((y, line) for y, line in enumerate(lines, 1) if text in line)
    press = f"\x1b[<{button};{line.index(text) + 2};{y}"
    terminal.type(f"{press}M{press}m" * times)


@both_ways
def test_74_and_75_the_program_with_the_focus_has_the_whole_terminal(world, site, way_in):
    other, agent = Program(site, "other"), Program(site, "agent", "\x1b[?1004h\x1b[?2004h")
    terminal = dashboard(world, "agent")
    agent.print(f"{copy('while only shown')}shown\r\n")
    terminal.wait_for("shown\x20")
    go_in(terminal, way_in)
    agent.wait_until_last(FOCUS_IN)

    other.print(f"{copy('from another')}{ASK_BACKGROUND}")
    other.wait_for("11;rgb:1212/1414/1c1c")  # By now tmux has seen its copy.
    assert clipboard(terminal) == ""
    text = "first\n\\ $HOME 修复 %end\x1b"
    agent.print(copy(text))
    until(lambda: clipboard(terminal) == text, explain=lambda: clipboard(terminal))
    until(lambda: "copied" not in site.tmux.run("list-buffers"))
    other.print("\x1b]52;c;?\a\x1b[c")
    answer = other.wait_for(r"(?:\x1b\]52;\w*;([^\a]*)\a)?\x1b\[\?")[1]
    assert base64.b64decode(answer or "").strip() == b""

    agent.print(ASK_BACKGROUND)
    agent.wait_for("11;rgb:" + ("abab/cdcd/efef" if way_in == "a" else "1212/1414/1c1c"))

    agent.print("\x1b]8;;https://example.com/a\x1b\\the docs\x1b]8;;\x1b\\\r\n")
    terminal.wait_for("the docs")
    keeps_links = site.tmux.checked_version() >= "3.4"
    assert ("https://example.com/a" in terminal.screen(ansi=True)) == keeps_links

    terminal.type("\x1b[200~\x1b[201~")
    agent.wait_until_last("\x1b[200~\x1b[201~")
    terminal.type(FOCUS_OUT)  # The user turns to another application.
    agent.wait_until_last(FOCUS_OUT)
    terminal.type(FOCUS_IN)
    agent.wait_until_last(FOCUS_IN)
    terminal.press("F12")
    agent.wait_until_last(FOCUS_OUT)
    terminal.wait_for("Enter type")
    agent.print(ASK_BACKGROUND)
    agent.wait_until_last("11;rgb:1212/1414/1c1c\a")


def test_74_a_program_learns_the_themes_background_as_it_starts(world, site):
    world.configure("settings.toml", 'theme = "thurbox-light"')
    Program(world.local, "first")
    terminal = dashboard(world, "first")
    assert "48;2;251;250;247" in terminal.screen(ansi=True)
    terminal.press("q")
    terminal.wait_for_exit()
    world.local.tmux.run("set-option", "-wgu", "window-style")  # as on a new server
    Program(site, "second", ASK_BACKGROUND).wait_for("11;rgb:fbfb/fafa/f7f7")


@both_ways
def test_76_the_users_own_keys_leave_and_no_others(world, site, way_in):
    world.configure("settings.toml", '[keys]\nleave = ["ctrl+g", "alt+;", "f14"]')
    agent = Program(site, "agent")
    terminal = dashboard(world, "agent")
    for key in ("\a", "\x1b;"):
        go_in(terminal, way_in)
        terminal.wait_for("Ctrl+G")
        terminal.type("\x1b[24~\x1c.")
        agent.wait_until_last("\x1b[24~\x1c.")
        terminal.type(key)
        terminal.wait_for("Enter type")
    assert agent.received() == "\x1b[24~\x1c." * 2


@on_a_desktop
@both_ways
def test_copies_reach_the_systems_clipboard(world, site, way_in):
    agent = Program(site, "agent", "\x1b[?1004h")
    with Desktop(world) as desktop:
        terminal = dashboard(world, "agent", {**desktop.env, "VTE_VERSION": "7000"})
        go_in(terminal, way_in)
        agent.wait_until_last(FOCUS_IN)
        agent.print(copy("by the agent 修复"))
        until(lambda: desktop.clipboard() == "by the agent 修复", explain=desktop.clipboard)
        click(terminal, "ready", times=2)
        until(lambda: desktop.clipboard() == "ready", explain=desktop.clipboard)
        if way_in != "a":
            terminal.wait_for("Copied.")


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"TERM_PROGRAM": "Apple_Terminal"}, "Not copied"),
        ({"TERM_PROGRAM": "iTerm.app"}, "Copied, if your terminal allows it."),
    ],
)
def test_it_says_copied_only_if_that_may_be_so(world, local, variables, said):
    Program(local, "agent")
    no_desktop = {"DISPLAY": "gone"}  # xclip fails, which its library overlooks.
    terminal = dashboard(world, "agent", {**no_desktop, "TMUX": "", **variables})
    terminal.type("vy")
    terminal.wait_for(said)


@on_a_desktop
def test_an_address_or_a_files_line_opens_by_click_and_by_key(world, site):
    repo = site.repo(files={"src/app.py": "", "my file.py": ""})
    opened = f"{site.home}/opened"
    (world.bin / "edit").write_text(f'#!/bin/sh\necho "$@" >>{opened}')
    (world.bin / "edit").chmod(0o700)
    world.configure("settings.toml", 'editor = "edit"')
    long = "https://example.com/" + "long/" * 25 + "tail"
    agent = Program(site, "agent", repo=repo)

    def edited(*expected):
        lines = "".join(f"+{line} {repo}/{path}\n" for path, line in expected)
        until(lambda: site.read_if_there(opened) == lines, explain=terminal.screen)

    with Desktop(world) as desktop:
        terminal = dashboard(world, "agent", desktop.env)
        until(lambda: value(site, "window-size", agent.session.id) == "manual")
        agent.print(
            f'see (https://example.com/one).\r\n{long}\r\nFile "my file.py", line 7\r\n'
            "gone.py:3 at 12:30\r\nsrc/app.py:12:5"
        )
        click(terminal, "example.com/one")  # It only brings the focus.
        terminal.wait_for("back to the list")
        click(terminal, "example.com/one", times=2)  # It only selects.
        terminal.wait_for("Copied.")
        click(terminal, "tail")
        until(lambda: desktop.browsed() == [long], explain=desktop.browsed)
        click(terminal, "gone.py", button=16)
        terminal.wait_for("There is no file gone.py.")
        agent.print("\x1b[?1000h\x1b[?1006h!")
        terminal.wait_for("12:5!")
        click(terminal, "app.py", button=16)
        edited(("src/app.py", 12))
        assert agent.received() == ""

        terminal.wait_for("back to the list")
        terminal.press("F12", "O")
        listed = terminal.wait_for("Open a link", "my file.py:7", "browser")
        assert not re.search(r"(gone.py:3|12:30) +editor", listed)
        terminal.type("my file\r")
        edited(("src/app.py", 12), ("my file.py", 7))
        terminal.wait_for("Enter type")
        terminal.type("v/com/one\ro")
        terminal.wait_for("Opened https://example.com/one.")
        assert desktop.browsed() == [long, "https://example.com/one"]
