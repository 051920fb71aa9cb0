"""The real Claude Code, in the real dashboard, in a real terminal."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import watchfiles

from tests.real.conftest import only
from tests.support.admin import turn_off_admin
from tests.support.terminal import Terminal
from tests.support.waiting import until
from tests.support.world import BIN
from thurbox.ops.refs import deleted_sessions, live_sessions
from thurbox.ops.state.refresh import refresh

LEAVE = "C-\\"


@only("claude")
def test_the_round_trip(rig):
    world, core = rig.world, rig.core
    world.configure("settings.toml", "reap_after_secs = 0")
    assert core.config.settings.reap_after_secs == 0
    turn_off_admin(world)
    terminal = Terminal(world, [BIN / "thurbox"])
    terminal.wait_for("1 Sessions")
    terminal.type("napp\r\r")
    session = rig.wait_ready(until(live_sessions)[0])
    terminal.wait_for("Enter type")

    terminal.type("\ra\x1b[13;2ub\nc")
    terminal.wait_for("  b", "  c")
    terminal.type("\r")
    terminal.wait_for("echo: a")
    assert rig.prompts() == ["a\nb\nc"]
    rig.wait_ready(session)
    terminal.type("RUN touch made-here")
    terminal.wait_for("RUN touch made-here")
    terminal.type("\r")
    terminal.wait_for("1 needs you", "Do you want to proceed?")
    terminal.press(LEAVE, "2")
    terminal.wait_for("Needs you 1", "Enter answer")
    terminal.press("Enter", *rig.cli.approve)
    until(Path(session.cwd, "made-here").exists)
    rig.wait_ready(session)

    terminal.press(LEAVE, "1", "a")
    terminal.wait_until_gone("1 Sessions")
    terminal.wait_for("RUN touch made-here")
    terminal.type("attached")
    terminal.wait_for("attached")
    terminal.type("\r")
    terminal.wait_for("echo: attached")
    terminal.press(LEAVE)
    terminal.wait_for("1 Sessions", "echo: attached")
    terminal.press("q")
    terminal.wait_for_exit()

    terminal = Terminal(world, [BIN / "thurbox"])
    terminal.wait_for("echo: attached")
    terminal.press("C-d", "y")
    until(lambda: [s.phase for s in deleted_sessions()] == ["trashed"])
    terminal.press("u")
    terminal.wait_for("Restored", "echo: attached")
    assert Path(session.cwd, "made-here").exists()
    assert rig.fresh(session).agent_session_id == session.agent_session_id


@only("claude")
@pytest.mark.timeout(400)
def test_trust_is_extended_under_claudes_own_lock_while_twenty_copies_write(rig):
    home, stop, touched = rig.world.home, threading.Event(), set()

    def note_changes():
        options = {"stop_event": stop, "recursive": False, "yield_on_timeout": True}
        for changes in watchfiles.watch(home, watch_filter=None, rust_timeout=50, **options):
            touched.update(Path(path).name for _, path in changes)
            touched.add("listening")

    with ThreadPoolExecutor() as pool:
        pool.submit(note_changes)
        try:
            until(lambda: touched)
            rig.ready()
            until(lambda: ".claude.json.lock" in touched, explain=lambda: touched)
        finally:
            stop.set()

    sessions = [rig.start(add_dir=[rig.repo]) for _ in range(20)]

    def states():
        refresh(rig.core, sessions)
        return {session.state for session in sessions}

    until(lambda: not states() & {"starting", "unknown"}, timeout=300)
    assert states() == {"idle"}
    saved = json.loads((home / ".claude.json").read_text())
    assert saved["hasCompletedOnboarding"]
    assert all(saved["projects"][s.workspace]["hasTrustDialogAccepted"] for s in sessions)
