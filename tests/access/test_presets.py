"""Defining roles, MCP servers and skills, and how their secrets and files travel."""

import json
from pathlib import Path

import pytest

from tests.support.fleet import processes
from thurbox.errors import ThurboxError
from thurbox.ops.sessions.access.masking import masked
from thurbox.ops.sessions.access.presets import (
    McpServer,
    Role,
    Skill,
    list_presets,
    load,
    save_preset,
    set_presets,
)
from thurbox.ops.setup.integrations import set_integration

SECRET = "hunter2-${HOME}-'x'"


@pytest.mark.parametrize(
    ("kind", "entry", "problem"),
    [
        (Role, {"name": "kept"}, "two roles named 'kept'"),
        (Role, {"name": ""}, "is empty"),
        (Role, {"name": "a", "permission_mode": SECRET}, "permission_mode: use one of"),
        (Role, {"name": "a", "allowed_tools": ["--yolo"]}, "no tool rule"),
        (Role, {"name": "a", "disalowed_tools": ["Edit"]}, "unknown key; did you mean disallowed_"),
        (Role, {"name": "a", "env": {f"KEY={SECRET}": ""}}, "name of variable 1"),
        (Role, {"name": "a", "env": {"KEY": [SECRET]}}, "env: expected str"),
        (Role, {"name": "a", "env": {"KEY": f"{SECRET}\0"}}, "NUL"),
        (Role, {"name": "a", "env": {"THURBOX_SESSION": "x"}}, "set by thurbox"),
        (Role, {"name": "a", "env": {"KEY": "********0123abcd"}}, "hidden value"),
        (Role, {"name": "a", "description": "x" * 70_000}, "64 KiB"),
        (Role, "a", "role 2: expected object"),
        (McpServer, {"name": "a.b", "command": "x"}, "letters, digits"),
        (McpServer, {"name": "a", "command": " "}, "command is empty"),
        (Skill, {"name": "a", "path": "/nowhere"}, "has no SKILL.md"),
    ],
)
def test_one_bad_entry_changes_nothing_and_quotes_no_secret(world, core, kind, entry, problem):
    (world.home / "SKILL.md").touch()
    good = {Role: {}, McpServer: {"command": "x"}, Skill: {"path": "~"}}[kind]
    before = set_presets(core, kind, [{"name": "old", **good}])
    with pytest.raises(ThurboxError, match=problem) as caught:
        set_presets(core, kind, [{"name": "kept", **good}, entry])
    assert (list_presets(kind), "hunter2" in str(caught.value)) == (before, False)


def test_secrets_are_masked_and_survive_a_list_edit_set_round_trip(world, core):
    args = ["-y", "pkg", "--token", SECRET, f"--api-key={SECRET}", "postgres://me:hunter2@db/x"]
    args.append("https://tools.test/s/hunter2hunter2hunter2/mcp")
    add = ("mcp-server", "add", "db", "--env", "KEY", "--", "npx", *args)
    shown = world.run(*add, env={"KEY": SECRET}).stdout
    for words in (["list"], ["list", "--text"], ["get", "db", "--text"]):
        shown += world.run("mcp-server", *words).stdout
    assert ("hunter2" in shown, "pkg" in shown) == (False, True)

    (entry,) = world.cli("mcp-server", "list")
    edited = {**entry, "name": "renamed", "args": ["-q", *entry["args"]]}
    world.cli("mcp-server", "set", stdin="\ufeff" + json.dumps([edited], indent=1))
    world.cli("mcp-server", "edit", "renamed", "--env", "MORE=1")
    server = load(McpServer, "renamed")
    assert (server.args, server.env) == (["-q", *args], {"KEY": SECRET, "MORE": "1"})
    assert "hunter2" not in world.refusal("mcp-server", "set", stdin=f'["{SECRET}",', code=2)
    world.cli("mcp-server", "remove", "renamed")
    assert list_presets(McpServer) == []


def test_the_command_line_defines_a_role_and_chooses_it_in_a_batch(team):
    rules = ("--allowed-tool", "Bash(git log:*)", "--permission-mode", "acceptEdits")
    team.world.cli("role", "add", "dev", *rules)
    assert "two roles" in team.world.refusal("role", "add", "dev", code=2)
    line = json.dumps({"repo_path": team.repo, "role": "dev"})
    (made,) = team.world.cli("session", "create", "--batch", "-", stdin=line)
    assert (made["role"], made["access"]) == ("dev", "edit")


@pytest.mark.parametrize(("where", "agent"), [("team", "claude"), ("remote_team", "codex")])
def test_equipment_arrives_outside_the_repository_and_secrets_in_no_argv(request, where, agent):
    team = request.getfixturevalue(where)
    site, core = team.site, team.core
    kit = team.world.home / "kit"
    team.world.local.write(kit / "SKILL.md", "---\r\ndescription: How to ship\r\n---\r\n")
    team.world.local.sh("echo 'echo shipped' >run && chmod +x run", kit)
    save_preset(core, Skill, {"name": "ship", "path": str(kit / "SKILL.md")})
    save_preset(
        core, Role, {"name": "r", "append_system_prompt": "Be\nbrief.", "env": {"K": SECRET}}
    )
    server = {"name": "db", "command": "sh", "args": ["-c", 'printf %s "$K"'], "env": {"K": SECRET}}
    save_preset(core, McpServer, server)
    session = team.ready(agent=agent, role="r", mcp_server=["db"], skill=["ship"])

    support = f"{site.host.data_dir}/sessions/{session.id}"
    assert site.run("sh", f"{support}/servers/db.sh") == SECRET
    assert site.sh("chosen/skills/ship/run", support) == "shipped\n"
    assert site.sh("find . -type f -perm /077", support) == ""
    assert "brief." in team.argv(session)
    assert agent == "claude" or "ship: How to ship" in team.argv(session)
    assert team.environment(session)["K"] == SECRET
    assert processes(team.world, "hunter2") == []
    assert site.git(team.repo, "status", "--porcelain", "--ignored") == ""

    (kit / "SKILL.md").unlink()
    with pytest.raises(ThurboxError, match=r"SKILL\.md is gone"):
        team.restart(session)


def test_a_server_named_like_the_users_own_does_not_replace_it(team):
    team.site.commit(team.repo, {".mcp.json": '{"mcpServers": {"db": {"command": "theirs"}}}'})
    save_preset(team.core, McpServer, {"name": "db", "command": "ours"})
    save_preset(team.core, Role, {"name": "r", "disallowed_tools": ["mcp__db__drop"]})
    argv = team.launch(team.start(role="r", mcp_server=["db"]))["argv"]
    config = json.loads(Path(argv[argv.index("--mcp-config") + 1]).read_text())
    assert list(config["mcpServers"]) == ["db-2"]
    assert {"mcp__db__drop", "mcp__db-2__drop"} <= set(argv)


def test_uninstalling_removes_the_rules_that_let_codex_mail(team):
    rules = team.world.home / ".codex/rules/thurbox.rules"
    rules.parents[1].mkdir()
    team.ready(agent="codex")
    assert rules.exists()
    assert set_integration(team.core, "codex", installed=False)[0]["status"] == "uninstalled"
    assert not rules.exists()


def test_a_long_argument_is_masked_in_one_pass(core):
    word = "-" + "key" * 20_000 + "!"  # Tried at each "key", it would outlast the test's timeout.
    assert masked({"args": [word] * 50 + ["--key", "x"]})["args"][:51] == [word] * 50 + ["--key"]


def test_a_shortened_mask_does_not_replace_its_secret(core):
    save_preset(core, Role, {"name": "dev", "env": {"TOKEN": "abc"}})
    with pytest.raises(ThurboxError, match="a hidden value was edited"):
        set_presets(core, Role, [{"name": "dev", "env": {"TOKEN": "********"}}])


def test_sessions_follow_what_is_renamed(team):
    for kind, entry in ((Role, {}), (McpServer, {"command": "docs"})):
        save_preset(team.core, kind, {"name": "old", **entry})
    session = team.ready(role="old", mcp_server=["old"])
    for kind in (Role, McpServer):
        save_preset(team.core, kind, {"name": "new"}, replacing="old")
    team.restart(session)
    session = team.wait_ready(session)
    assert (session.role, session.mcp_servers) == ("new", ["new"])
