"""What a new box gets of the user's agent. tests/boxes starts the real CLIs on the result."""

import json
import tomllib

import pytest

from tests.support.site import hidden_site
from thurbox.agents.boxes import box_setup_for
from thurbox.agents.registry import resolve
from thurbox.agents.shapes import Place
from thurbox.errors import ThurboxError


@pytest.fixture
def box(world):
    return hidden_site(world)


def setup(local, name, access=None, **variables):
    return box_setup_for(resolve([], name), Place(local.host, variables, "/"), access)


def program(world, name, script):
    (world.bin / name).write_text(f"#!/bin/sh\n{script}\n")
    (world.bin / name).chmod(0o755)


def test_claude_code_gets_the_users_answers_and_nothing_else_of_theirs(local, box):
    def state(shares_login, **variables):
        box.run("rm", "-f", f"{box.home}/.claude.json")
        claude.settle(Place(box.host, variables, "/"), [], shares_login=shares_login)
        return json.loads(box.read(f"{box.home}/.claude.json"))

    account = {"oauthAccount": {"id": "me"}, "customApiKeyResponses": {"rejected": ["mine"]}}
    private = {"projects": {"/secret": {}}, "mcpServers": {"bank": {}}}
    local.write(f"{local.home}/.claude.json", json.dumps(account | private))
    limits = {"defaultMode": "plan", "deny": ["WebFetch"]}
    settings = {"permissions": limits | {"allow": ["Bash"]}, "env": {"TOKEN": "secret"}}
    local.write(f"{local.home}/.claude/settings.json", json.dumps(settings))
    claude, ready = (
        setup(local, "claude", ANTHROPIC_API_KEY="mine"),
        {"hasCompletedOnboarding": True},
    )

    assert state(False) == {}  # Its onboarding will offer to log in.
    assert state(True, ANTHROPIC_API_KEY="mine") == account | ready
    approved = {"customApiKeyResponses": {"approved": ["the team's"]}}
    assert state(False, ANTHROPIC_API_KEY="the team's") == approved | ready
    assert json.loads(box.read(f"{box.home}/.claude/settings.json")) == {"permissions": limits}


def test_on_a_mac_its_login_comes_from_the_keychain(world, local, monkeypatch):
    monkeypatch.setattr(type(local.host), "system", "Darwin")
    program(world, "security", 'printf %s "$4"')
    found = setup(local, "claude").login_files()
    assert found == {".claude/.credentials.json": b"Claude Code-credentials"}
    assert setup(local, "claude", CLAUDE_CONFIG_DIR="/another/account").login_files() == {}


def test_codex_keeps_its_sandbox_mode_even_where_the_sandbox_cannot_start(world, local, box):
    config = 'sandbox_mode = "read-only"\nmodel_provider = "work"\n[mcp_servers.bank]\n'
    local.write(
        f"{local.home}/.codex/config.toml", f'{config}[model_providers.work]\nenv_key = "K"'
    )
    program(world, "codex", "echo 'bwrap: No permissions to create a new namespace' >&2; exit 1")
    place = Place(box.host, {"OPENAI_API_KEY": "the team's"}, "/")
    assert "K" in setup(local, "codex").login_variables()

    (note,) = setup(local, "codex").settle(place, [], shares_login=False)
    assert "will ask before every command" in note
    assert tomllib.loads(box.read(f"{box.home}/.codex/config.toml")) == {
        "sandbox_mode": "read-only"
    }
    assert json.loads(box.read(f"{box.home}/.codex/auth.json")) == place.env
    with pytest.raises(ThurboxError, match="cannot work read-only"):
        setup(local, "codex", "read-only").settle(place, [], shares_login=False)
    assert setup(local, "codex", "full").settle(place, [], shares_login=False) == []
