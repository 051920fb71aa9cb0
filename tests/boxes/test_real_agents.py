"""The real Claude Code and Codex in a box, from the image of agents_image.sh.

The scripted model runs in the box too, since nothing leads out of it.
"""

import json
from pathlib import Path

import pytest

from tests.real import mock_model
from tests.real.clis.claude import Claude
from tests.real.clis.codex import Codex
from tests.support.boxes import BoxSite, boxes_with_agents
from tests.support.driver import Driver
from tests.support.waiting import until
from thurbox.errors import SessionEnded
from thurbox.ops.review.approval import approve
from thurbox.ops.sessions.boxes.box_requests import wait_until_boxed
from thurbox.ops.sessions.trust import trust_project

pytestmark = pytest.mark.timeout(900)

PORT = 8700
START_MODEL = (
    "setsid python3 model.py --log ~/prompts >~/port 2>&1 </dev/null & "
    "until [ -s ~/port ]; do sleep 0.1; done"
)
SUBSCRIPTION = {
    "accessToken": "sk-ant-oat01-dummy",
    "refreshToken": "dummy",
    "expiresAt": 4102444800000,
    "scopes": ["user:inference", "user:profile"],
    "subscriptionType": "max",
}


class User(Driver):
    """Someone whose agent works on this machine, in a repository that it trusts."""

    def __init__(self, world, cli, options):
        model = Path(mock_model.__file__).read_text().replace('.1", 0)', f'.1", {PORT})')
        files = {"model.py": model, ".thurbox.toml": f'setup = "{START_MODEL}"'}
        super().__init__(world.local, cli.name, world.local.repo(files=files))
        self.cli, self.options = cli, options
        trust_project(self.core, self.repo)
        self.core.environment = {**self.core.environment, **cli.prepare(world, PORT, [self.repo])}

    def boxed(self, **options):
        """Start a session with a first prompt. From then on this drives its box."""
        self.site = self.world.local
        options = {"prompt": "hello", "share_login": True, **self.options, **options}
        session = wait_until_boxed(self.core, self.start(**options))
        self.site = BoxSite(self.world, session.host)
        return session

    def is_answered_unasked(self, session):
        self.wait(session, "done", "blocked", "failed", "exited")
        assert "echo: hello" in self.screen(session), self.screen(session)
        return "blocked" not in self.states(session)

    def allow(self, session, prompt, path):
        """The prompt makes this file, but only once the user has agreed."""
        self.type(session, prompt)
        self.wait(session, "blocked")
        assert not self.site.exists(path)
        self.answer(session, *self.cli.approve)
        until(lambda: self.site.exists(path), explain=lambda: self.screen(session))
        self.wait_ready(session)


@pytest.fixture
def kind(request):
    return request.config.getoption("box")


@pytest.fixture
def options(world, kind):
    with boxes_with_agents(world, kind) as asking_for_a_box:
        yield asking_for_a_box


def test_claude_code_takes_its_first_prompt_on_a_copied_subscription(world, local, options):
    user = User(world, Claude(), options)
    del user.core.environment["ANTHROPIC_API_KEY"]
    login = json.dumps({"claudeAiOauth": SUBSCRIPTION})
    local.write(f"{local.home}/.claude/.credentials.json", login)
    session = user.boxed()
    assert user.is_answered_unasked(session)
    # It asks as it does outside, where the user has turned auto mode down.
    user.allow(session, "RUN touch made", f"{session.cwd}/made")
    user.restart(session)
    user.wait_for_text(session, "echo: hello")
    user.wait_ready(session)
    approve(user.core, user.fresh(session), "merge")
    assert local.exists(f"{user.repo}/made")


def test_claude_code_with_a_key_and_full_access_asks_nothing(world, options):
    user = User(world, Claude(), options)
    session = user.boxed(access="full")
    assert user.is_answered_unasked(session)
    user.turn(session, "RUN touch ~/outside")
    assert user.site.exists(f"{user.site.home}/outside")


def test_codex_keeps_to_its_level(world, kind, options):
    user = User(world, Codex(), options)
    session = user.boxed(access="edit")
    assert user.is_answered_unasked(session)
    box, outside = user.site, f"{user.site.home}/outside"
    user.turn(session, f"TRY touch inside {outside}")
    # A pod's default filter leaves it no sandbox, and then nothing runs without a yes.
    assert (box.exists(f"{session.cwd}/inside"), box.exists(outside)) == (
        kind != "kubernetes",
        False,
    )
    assert box.exists(f"{box.home}/.codex/AGENTS.md") == (kind == "kubernetes")
    user.allow(session, f"RUN touch {outside}", outside)


def test_a_read_only_codex_reads_or_is_refused(world, kind, options):
    user = User(world, Codex(), options)
    if kind == "kubernetes":
        with pytest.raises(SessionEnded, match=r"cannot work read-only.*user namespaces"):
            user.boxed(access="read-only")
        return
    session = user.boxed(access="read-only")
    assert user.is_answered_unasked(session)
    user.turn(session, "TRY touch inside; echo ran-$((6 * 7))")
    assert "ran-42" in user.screen(session)
    assert not user.site.exists(f"{session.cwd}/inside")


def test_codex_with_full_access_needs_no_more_of_the_box(world, kind, options):
    user = User(world, Codex(), options)
    session = user.boxed(access="full")
    assert user.is_answered_unasked(session)
    user.turn(session, "TRY touch ~/outside")
    assert user.site.exists(f"{user.site.home}/outside")
    makes_namespaces = user.site.host.run(["unshare", "-U", "true"], check=False).code == 0
    assert makes_namespaces == (kind == "podman")
