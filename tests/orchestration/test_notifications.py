import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support import doubles
from tests.support.driver import Driver
from tests.support.fleet import keepers, no_keeper, running_tick_loop, ticking
from tests.support.waiting import until
from thurbox.ops.keeper_launch import ensure_keeper
from thurbox.ops.names import set_name
from thurbox.ops.prompts.schedules import cancel_schedule, create_schedule
from thurbox.ops.runtime.loop import TickLoop
from thurbox.ops.state.attention import Viewing
from thurbox.store.pending import pending_work


@pytest.fixture
def phone():
    """A loopback stand-in for a notification service: its address and what it was sent."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"json://127.0.0.1:{server.server_port}/", received
        server.shutdown()


@pytest.fixture
def desktop(world):
    """Gives what it has been told so far."""
    program = world.bin / ("osascript" if sys.platform == "darwin" else "notify-send")
    program.write_text('#!/bin/sh\necho "$*" >>"$HOME/desktop"\n')
    program.chmod(0o700)
    return lambda: world.local.sh("cat desktop", check=False)


def test_the_desktop_is_told_with_no_dashboard_open(world, fleet, desktop):
    world.cli("session", "create", "--name", "billing", "--agent", "standin", "--prompt", "ask")
    assert until(desktop).count("billing needs you") == 1


def test_a_turn_that_begins_after_the_keeper_has_left_is_announced(world, local, desktop):
    doubles.install(world, "claude")
    claude = Driver(local, "claude", local.repo())
    with no_keeper(world.core):
        session = claude.ready(name="billing")
        schedule = create_schedule(world.core, session, "hello", after=3600_000)
    ensure_keeper(world.core)
    until(lambda: keepers(world))
    cancel_schedule(world.core, schedule.id)
    until(lambda: not keepers(world))
    claude.paste(session, "RUN true")
    claude.press(session, "Enter")
    assert "billing needs you" in until(desktop)


def test_notices_go_to_the_dashboard_that_is_in_use(fleet):
    left, used = [], []
    core = fleet.core
    with no_keeper(core), running_tick_loop(core, dashboard=True, on_notice=left.append) as first:
        until(lambda: first._tick_lock.is_held)
        with running_tick_loop(core, dashboard=True, on_notice=used.append) as second:
            second.is_attended = True
            until(lambda: second._tick_lock.is_held)
            fleet.start(prompt="ask")
            assert (len(until(lambda: used)), left) == (1, [])


def test_one_notice_an_event_however_many_tick_and_none_for_the_pane_in_view(fleet):
    notices = []
    second = TickLoop(fleet.core, on_notice=notices.append, dashboard=False)
    with ticking(fleet.core, on_notice=notices.append):
        second.start()
        watched, other = fleet.ready(name="watched"), fleet.ready(name="other")
        with Viewing(fleet.core, watched.id):
            fleet.prompt(fleet.send(watched, "hello"), outcome="done")
            fleet.prompt(fleet.send(other, "hello"), outcome="done")
            fleet.send(other, "exit 2")
            until(lambda: len(notices) >= 2 and not pending_work().events)
        second.stop()
    until(lambda: not second.background.busy)
    assert [notice.title for notice in notices] == ["other is done", "other failed"]


@pytest.mark.parametrize("opted_in", [False, True])
def test_prompt_text_leaves_the_machine_only_when_asked(world, fleet, phone, opted_in):
    address, received = phone
    option = "include_text = true" if opted_in else ""
    world.configure("settings.toml", f"[notifications]\nurls = ['{address}']\n{option}")
    with ticking(fleet.core):
        session = fleet.ready()
        set_name(session, "Secret plan")
        fleet.send(session, "hello")
        (message,) = until(lambda: received)
    assert "is done" in message["message"]
    assert ("Secret plan" in json.dumps(message)) == opted_in
