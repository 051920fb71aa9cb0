"""Models and attempts, with the real CLIs."""

import json
from pathlib import Path

from tests.real.conftest import CLIS, only
from tests.real.rig import Rig
from tests.support.admin import turn_off_admin
from tests.support.terminal import Terminal
from tests.support.waiting import until
from tests.support.world import BIN
from thurbox.ops.refs import live_sessions
from thurbox.ops.sessions.trust import trust_project


def test_the_model_that_is_asked_for_answers_whatever_agents_toml_says(rig):
    name, model = rig.cli.name, "second-model"
    rig.world.configure("agents.toml", f'[[agents]]\nname = "{name}"\nargs = ["--model", "first"]')
    if name == "opencode":  # It takes only models that its configuration lists.
        path = rig.world.home / ".config/opencode/opencode.json"
        config = json.loads(path.read_text())
        config["provider"]["mock"]["models"][model] = {}
        path.write_text(json.dumps(config))
    session = rig.start(model=f"mock/{model}" if name == "opencode" else model)
    rig.turn(session, "hello")
    if name == "gemini":  # Its requests have the model in their address; its footer shows it.
        rig.wait_for_text(session, model)
    else:
        assert json.loads(rig.last_request())["model"] == model


@only("claude")
def test_best_of_three_in_the_dashboard(rig):
    world = rig.world
    codex = Rig(world, CLIS["codex"], repo=rig.repo)
    world.local.commit(rig.repo, {".thurbox.toml": 'check = "grep -q codex total"\n'})
    trust_project(rig.core, rig.repo)
    turn_off_admin(world)
    terminal = Terminal(world, [BIN / "thurbox"])
    terminal.wait_for("1 Sessions")
    terminal.type("4napp\rRound the total\t\tclaude:opus\t\tclaude:sonnet\rcodex\r\r")
    sessions = until(lambda: len(found := live_sessions()) == 3 and found)
    for session in sessions:
        (codex if session.agent == "codex" else rig).wait(session, "done")
        Path(session.cwd, "total").write_text(f"{session.agent} {session.model}\n")
    terminal.wait_for("Enter compare")
    terminal.type("\r")
    until(lambda: terminal.screen().count("   echo: Round the total") == 3)
    terminal.type("!")
    until(lambda: terminal.screen().count("✗ failed") == 2)
    terminal.wait_for("✓ passed")
    terminal.type("G=")
    terminal.wait_for("claude:sonnet → codex", "claude sonnet", "codex None")
    terminal.type("qy")
    terminal.wait_for("deleted 2 sessions")
    assert [session.agent for session in live_sessions()] == ["codex"]
