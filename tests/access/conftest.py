import json

import psutil
import pytest

from tests.support import doubles
from tests.support.driver import Driver
from tests.support.site import hidden_site
from tests.support.waiting import until
from thurbox.ops.actions.creating import create_sessions
from thurbox.ops.refs import find_session
from thurbox.ops.sessions.request import SessionRequest
from thurbox.tmux.windows import list_windows


class Team(Driver):
    """Doubles of Claude Code and Codex, and ways to act as one of them."""

    def __init__(self, site):
        for name in ("claude", "codex"):
            doubles.install(site.world, name)
        super().__init__(site, "claude", site.repo())
        self.core.host(site.name)

    def share(self, setting):
        """Behind the back of the running process, which must see it all the same."""
        (self.world.config_dir / "settings.toml").write_text(f'share_checkouts = "{setting}"\n')

    def inside(self, session):
        return self.core.acting_for(self.core.environment, session.id)

    def child(self, parent, **options):
        defaults = {"agent": None if "command" in options else self.agent, "host": self.site.name}
        defaults |= {} if "checkout" in options else {"repo_path": self.repo}
        (made,), _ = create_sessions(self.inside(parent), [SessionRequest(**defaults | options)])
        return find_session(made["id"])

    def launch(self, session, number=1):
        """The arguments and folder of its launch of that number."""

        def launches():
            path = f"{self.site.home}/doubles/{session.id}.launches"
            return self.site.run("cat", path, check=False).split("\n")[number - 1 : -1]

        return json.loads(until(launches, explain=lambda: self.screen(session))[0])

    def argv(self, session, number=1):
        return " ".join(self.launch(session, number)["argv"])

    def environment(self, session):
        self.wait_ready(session)
        return psutil.Process(list_windows(self.site.tmux)[session.id].pid).environ()

    def busy(self, session):
        """Start a turn, and return what ends it."""
        gate = f"{self.site.home}/gate-{session.id}"
        self.type(session, f"HOLD {gate}")
        self.wait(session, "working")
        return lambda: (self.site.write(gate, ""), self.wait(session, "done"))


@pytest.fixture
def team(local):
    return Team(local)


@pytest.fixture
def remote_team(world):
    return Team(hidden_site(world))
