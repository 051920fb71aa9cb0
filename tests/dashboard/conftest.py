import pytest

from tests.support.creating import create_sessions
from tests.support.fleet import no_keeper
from tests.support.waiting import until
from thurbox.ops.core import Core
from thurbox.ops.refs import find_session
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.sessions.terminal import capture
from thurbox.ops.state import refresh as state


class Puppets:
    """Stand-in agents whose states the test reports for them."""

    def __init__(self, world):
        self.world = world
        world.configure("agents.toml", 'default = "standin"')
        world.add_standin(signals=True)
        self.core = world.__dict__["core"] = Core(operator=True)
        self.repo = world.local.repo("app")

    def start(self, *names, state="idle", **options):
        options.setdefault("repo_path", self.repo)
        requests = [SessionRequest(name=name, **options) for name in names]
        sessions = [created.session for created in create_sessions(self.core, requests)]
        for session in sessions if state else ():
            self.wait_for_prompt(session)
            self.signal(session.name, state)
        return sessions[0] if len(sessions) == 1 else sessions

    def wait_for_prompt(self, session):
        until(lambda: "stand-in ready" in capture(self.core, session)["output"])

    def signal(self, name, *states):
        for each in states:
            state.signal(self.core, find_session(name), each)

    def turns(self, session):
        return self.world.local.turns(session.id)

    def input(self, session):
        path = self.world.home / f"standin/{session.id}.input"
        return path.read_bytes() if path.exists() else b""

    def launches(self, session):
        path = self.world.home / f"standin/{session.id}.launches"
        return len(path.read_text().splitlines()) if path.exists() else 0


@pytest.fixture
def fleet(world, monkeypatch):
    monkeypatch.chdir(world.home)
    fleet = Puppets(world)
    with no_keeper(fleet.core):  # Each would start only to find that a dashboard does the work.
        yield fleet
    log = fleet.core.paths.log
    assert "Traceback" not in (text := log.read_text() if log.exists() else ""), text
