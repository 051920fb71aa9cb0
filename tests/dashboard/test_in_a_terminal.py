"""The installed program, in a real terminal."""

import subprocess
from pathlib import Path

import pytest

from tests.support.admin import turn_off_admin
from tests.support.terminal import Terminal
from tests.support.waiting import until
from tests.support.world import BIN
from thurbox.ops.refs import deleted_sessions, live_sessions, reloaded

LEAVE = "C-\\"


def open_dashboard(world, *args, **options):
    turn_off_admin(world)
    terminal = Terminal(world, [BIN / "thurbox", *args], **options)
    terminal.wait_for("1 Sessions")
    return terminal


def quit_(terminal):
    terminal.press("q")
    terminal.wait_for_exit()
    assert "Traceback" not in terminal.screen()


def test_the_round_trip(fleet):
    world = fleet.world
    world.configure("settings.toml", "reap_after_secs = 0")
    terminal = open_dashboard(world)
    terminal.type("napp\r\r")
    terminal.wait_for("stand-in ready", "Enter type")
    terminal.wait_until_gone("New session")
    terminal.type("\rsh echo work >draft.txt\r")
    terminal.wait_for("reply: sh echo work")
    (session,) = live_sessions()
    draft = Path(session.cwd, "draft.txt")
    assert session.cwd != fleet.repo

    terminal.press(LEAVE, "a")
    terminal.wait_until_gone("1 Sessions")
    terminal.wait_for("reply: sh echo work")
    terminal.type("attached\r")
    terminal.wait_for("reply: attached")
    terminal.press(LEAVE)
    terminal.wait_for("1 Sessions", "reply: attached")
    quit_(terminal)

    terminal = open_dashboard(world)
    terminal.wait_for("reply: attached")
    terminal.press("C-d", "y")
    until(lambda: [s.phase for s in deleted_sessions()] == ["trashed"])
    assert not draft.exists()
    terminal.press("u")
    terminal.wait_for("Restored")
    terminal.wait_for("stand-in ready")
    assert draft.read_text() == "work\n"
    quit_(terminal)


def test_two_dashboards_and_the_cli_change_things_at_once(fleet):
    world = fleet.world
    fleet.start("one", "two", "three", state=None)
    left, right = open_dashboard(world), open_dashboard(world)
    create = ["session", "create", "--name", "by-cli", "--repo-path", fleet.repo]
    calls = [create, ["session", "rename", "three", "three-cli"]]
    children = [world.start([BIN / "thurbox-cli", *call], stdout=subprocess.PIPE) for call in calls]
    left.type("ge-left\r")
    right.type("gje-right\r")
    for terminal, name in ((left, "by-left"), (right, "by-right")):
        terminal.wait_for("one-left", "two-right", "? help")
        terminal.wait_until_gone("Rename session")
        terminal.type(f"n\r\t{name}\r")
    assert [child.wait() for child in children] == [0, 0]
    names = {"one-left", "two-right", "three-cli", "by-cli", "by-left", "by-right"}
    for terminal in (left, right):
        terminal.wait_until_gone("New session")
        terminal.wait_for(*names)
    assert {session.name for session in live_sessions()} == names


def test_inside_the_users_tmux_attaching_leaves_that_untouched(fleet):
    turn_off_admin(fleet.world)
    fleet.start("fix 🐛 [x]", "修复登录", "#{pid}")
    terminal = Terminal(
        fleet.world, ["sh", "-c", 'read _; "$0"; echo ended $?; read _', BIN / "thurbox"]
    )

    def outer():
        listings = [["show-options", flag] for flag in ("-s", "-g", "-gw", "-w")]
        listings += [["list-keys"], ["list-panes", "-a", "-F", "#{pane_id} #{pane_title}"]]
        return [terminal.tmux(*listing) for listing in listings]

    before = outer()
    terminal.press("Enter")
    terminal.wait_for("fix 🐛 [x] · ready", "修复登录", "#{pid}", "stand-in ready")
    for key in (LEAVE, "F12"):
        terminal.press("a")
        terminal.wait_until_gone("1 Sessions")
        terminal.wait_for("stand-in ready")
        terminal.press(key)
        terminal.wait_for("1 Sessions", "stand-in ready")
    terminal.press("q")
    terminal.wait_for("ended 0")
    assert outer() == before


def test_the_terminal_rings_is_notified_and_counts_in_its_title(fleet):
    fleet.start("watched", "other")
    terminal, output = open_dashboard(fleet.world), fleet.world.root / "output"
    terminal.tmux("pipe-pane", f"cat >{output}")
    fleet.signal("other", "working", "blocked")
    until(lambda: terminal.value("pane_title") == "(1) thurbox")
    until(lambda: output.exists() and b"\x1b]9;thurbox: other needs you" in output.read_bytes())
    assert b"\a\x1bPtmux;" in output.read_bytes()


def test_while_the_window_is_in_the_background_the_pane_is_not_being_looked_at(fleet):
    session = fleet.start("one")
    terminal = open_dashboard(fleet.world)
    terminal.type("\ra")
    terminal.wait_for("> a")
    until(lambda: reloaded(session).last_used_at)  # Or this look could count for the next turn.
    terminal.type("\x1b[O")

    def is_unwatched():
        with fleet.core.lock(f"viewing-{session.id}").held(wait=False) as free:
            return free

    until(is_unwatched)
    fleet.signal("one", "working", "done")
    terminal.wait_for("one is done", "1 done")
    terminal.type("\x1b[Iq")
    terminal.wait_for("> aq", "1 ready")
    terminal.press(LEAVE, "e")
    terminal.wait_for("Rename session")
    terminal.type("\x1b[O-two\r")
    terminal.wait_for("one-two · ready")


def test_a_terminal_editor_gets_the_terminal_and_gives_it_back(fleet):
    fleet.start("one")
    editor = "sh -c 'echo editing $1 $PWD; read _' sh"
    terminal = open_dashboard(fleet.world, env={"EDITOR": editor})
    terminal.press("o")
    terminal.wait_for(f"editing . {fleet.repo}")
    terminal.press("Enter")
    terminal.wait_for("1 Sessions", "stand-in ready")
    terminal.press(",")
    terminal.wait_for(f"editing {fleet.world.config_dir}/settings.toml")


def test_a_path_opens_that_folders_project(fleet):
    fleet.start("one", state=None)
    terminal = open_dashboard(fleet.world, fleet.world.local.repo("other"))
    terminal.wait_for("other · 0 sessions")
    terminal.press("n")
    terminal.wait_for("Repository    ~/other")


@pytest.mark.parametrize("fault", ["path", "setting", "tmux", "terminal"])
def test_what_keeps_it_from_starting_is_one_line(world, fault):
    args, env, words = [], dict(world.env), "needs a terminal"
    if fault == "path":
        args, words = ["/no/such"], "/no/such does not exist"
    elif fault == "setting":
        world.configure("settings.toml", 'theme = "pink"')
        words = "settings.toml:1: theme"
    elif fault == "tmux":
        (world.bin / "tmux").unlink()
        (world.bin / "sh").symlink_to("/bin/sh")
        env["PATH"], words = str(world.bin), "tmux is not installed"
    done = subprocess.run(
        [BIN / "thurbox", *args], env=env, capture_output=True, text=True, input=""
    )
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert done.stderr.startswith("error: ")
    assert words in done.stderr
