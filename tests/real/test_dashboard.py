"""The dashboard's main job, with the real Claude Code, in a real terminal."""

from pathlib import Path

from tests.real.conftest import only
from tests.support.terminal import Terminal
from tests.support.waiting import until
from tests.support.world import BIN
from thurbox.ops.refs import deleted_sessions, live_sessions

LEAVE = "C-\\"


@only("claude")
def test_the_round_trip(rig):
    rig.world.configure(
        "settings.toml", "admin = false\nreap_after_secs = 0\n[notifications]\ntoast = false"
    )
    rig.core.host()

    def say(text):
        terminal.type(text)
        terminal.wait_for(text)
        terminal.press("Enter")

    terminal = Terminal(rig.world, [BIN / "thurbox"], size=(150, 40))
    terminal.wait_for("Press n to start a session")
    terminal.type("n\r\r")
    terminal.wait_for("· ready", "Claude Code")
    (session,) = live_sessions()
    assert (session.agent, session.cwd != rig.repo) == ("claude", True)

    terminal.press("Enter")
    say(rig.cli.tool)
    terminal.wait_for("· blocked", "1. Yes")
    terminal.press(LEAVE, "2")
    terminal.wait_for("Needs you 1", "touch mock-ran", "Enter answer")
    terminal.press("Enter", *rig.cli.approve)
    marker = Path(session.cwd, "mock-ran")
    until(marker.exists, explain=terminal.screen)
    terminal.wait_for("· ready")

    terminal.press(LEAVE, "1", "a")
    terminal.wait_until_gone("1 Sessions")
    terminal.wait_for("mock-ran")
    say("from the attach")
    terminal.wait_for("echo: from the attach")
    terminal.press(LEAVE)
    terminal.wait_for("1 Sessions", "echo: from the attach")
    terminal.press("q")
    terminal.wait_for_exit()

    terminal = Terminal(rig.world, [BIN / "thurbox"], size=(150, 40))
    terminal.wait_for("echo: from the attach")
    terminal.press("C-d", "y")
    until(lambda: [s.phase for s in deleted_sessions()] == ["trashed"])
    assert not marker.exists()
    terminal.press("u")
    terminal.wait_for("· ready", "echo: from the attach")
    assert marker.exists()
