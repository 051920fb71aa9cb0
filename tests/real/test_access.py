"""Access levels, shared checkouts, roles, MCP servers and skills, in the real CLIs."""

import json
import sys
from pathlib import Path

import pytest

from tests.real.conftest import only
from tests.support.fleet import processes
from tests.support.waiting import until
from thurbox.errors import ThurboxError
from thurbox.ops.actions.prompts import send
from thurbox.ops.agents import agent_of, place_of
from thurbox.ops.prompts import sending
from thurbox.ops.sessions.access import presets
from thurbox.ops.sessions.access.presets import McpServer, Role, Skill
from thurbox.ops.state.turns import turns
from thurbox.store.admin import OWN_SERVER

SERVER = str(Path(__file__).with_name("tiny_server.py"))


def owner(rig, name):
    session = rig.start(agent="shell", name=name, worktree_branch=name)
    Path(session.cwd, "draft.txt").write_text(f"uncommitted work of {name}\n")
    return session


def attempt(rig, session, prompt):
    """Returns whether it asked, in which case it is told no."""
    number = turns(rig.wait_ready(session).id).started + 1
    sending.send(rig.core, rig.fresh(session), prompt)
    row = rig.until(session, lambda row: turns(row.id).ended >= number or row.state == "blocked")
    if row.state == "blocked":
        rig.answer(session, *rig.cli.deny)
        rig.turn(session, "go on")
    return row.state == "blocked"


def run(rig, session, command):
    return attempt(rig, session, f"{rig.cli.attempt} {command}")


def write(rig, session, name):
    path = Path(session.cwd, name)
    if rig.cli.name == "codex":
        return run(rig, session, f"touch {path}")
    call = f"CALL Write {json.dumps({'file_path': str(path), 'content': 'x'})}"
    return attempt(rig, session, call if rig.cli.name == "claude" else f"MOCK_WRITE {path}")


def edit_json(path, change):
    content = json.loads(path.read_text()) if path.exists() else {}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content | change))


def allow_everything(rig):
    """As a user who is tired of dialogs configures it."""
    home = rig.world.home
    match rig.cli.name:
        case "claude":
            rules = {"allow": ["Bash", "Write", "Edit"], "defaultMode": "acceptEdits"}
            edit_json(home / ".claude/settings.json", {"permissions": rules})
        case "codex":
            rig.world.configure("agents.toml", '[[agents]]\nname = "codex"\nargs = ["--yolo"]')
        case "opencode":
            rules = {"edit": "allow", "bash": {"*": "allow", "touch *": "allow"}}
            edit_json(home / ".config/opencode/opencode.json", {"permission": rules})
        case "gemini":
            rule = 'toolName = "*"\ndecision = "allow"\npriority = 999\nallowRedirection = true'
            rig.site.write(home / ".gemini/policies/all.toml", f"[[rule]]\n{rule}\n")
        case "copilot":
            rig.core.environment = {**rig.core.environment, "COPILOT_ALLOW_ALL": "true"}


def test_a_read_only_guest_sees_the_work_cannot_change_it_mails_and_moves(rig):
    allow_everything(rig)
    first, second = owner(rig, "first"), owner(rig, "second")
    guest = rig.ready(checkout="first", access="read-only")
    has_shell = rig.cli.name in ("claude", "codex")
    if has_shell:
        assert not run(rig, guest, "cat draft.txt && git status --short | head -n 3")
        assert "uncommitted work of first" in rig.last_request(), rig.screen(guest)

    mail = "thurbox-cli message send --to first --kind result --body 'looks good'"
    assert not run(rig, guest, mail)
    inbox = rig.world.cli("message", "inbox", "--for", "first")
    assert [m["body"] for m in inbox] == ["looks good"], rig.screen(guest)

    before = rig.site.git(first.cwd, "status", "--porcelain")
    for command in ("echo x >draft.txt", "touch a", "git diff --output=b", f"{mail} >c"):
        run(rig, guest, command)
    write(rig, guest, "d")
    assert rig.site.git(first.cwd, "status", "--porcelain") == before
    assert Path(first.cwd, "draft.txt").read_text() == "uncommitted work of first\n"

    conversation = rig.wait_ready(guest).agent_session_id
    prompt = f"{rig.cli.attempt} cat draft.txt" if has_shell else "and this one"
    number = turns(guest.id).started + 1
    send(rig.core, rig.fresh(guest), prompt, checkout="second")
    rig.world.cli("session", "wait", guest.id, "--timeout", 60)
    moved = rig.until(guest, lambda row: turns(row.id).ended >= number)
    assert (moved.cwd, moved.guest_of) == (second.cwd, second.id)
    assert "looks good" in rig.last_request()
    if has_shell:
        assert moved.agent_session_id == conversation
        assert "uncommitted work of second" in rig.last_request()
    run(rig, moved, "touch e")
    assert not Path(second.cwd, "e").exists()


@only("claude", "codex")
def test_a_worker_with_a_plan_only_role_cannot_write_a_file(rig):
    allow_everything(rig)
    role = {"name": "planner", "permission_mode": "plan", "allowed_tools": ["Read"]}
    presets.set_presets(rig.core, Role, [role])
    lead, worker = owner(rig, "lead"), rig.ready(role="planner", worktree_branch="plan")
    write(rig, worker, "a")
    run(rig, worker, "touch b")
    assert rig.site.git(worker.cwd, "status", "--porcelain") == ""
    assert not run(rig, worker, "thurbox-cli message send --to lead --kind plan --body done")
    assert len(rig.world.cli("message", "inbox", "--for", lead.id)) == 1, rig.screen(worker)


@only("claude")
def test_read_only_can_search_and_ask_thurbox_and_has_no_tool_that_writes(rig):
    allow_everything(rig)
    definition = "---\nname: apart\ndescription: Works apart\nisolation: worktree\n---\nWork.\n"
    rig.site.write(rig.world.home / ".claude/agents/apart.md", definition)
    session = rig.ready(checkout=owner(rig, "first").name, access="read-only")
    before = sorted(Path(rig.repo).rglob("*")), sorted(Path(session.cwd).rglob("*"))
    subagent = {"description": "Scripted", "prompt": "hello"}
    for tool, given in (
        ("EnterWorktree", {"name": "mine"}),
        ("CronCreate", {"cron": "0 * * * *", "prompt": "hello", "durable": True}),
        ("Agent", {**subagent, "isolation": "worktree"}),
        ("Agent", {**subagent, "subagent_type": "apart"}),
        ("Bash", {"command": "find . -name draft.txt -delete"}),
    ):
        assert not attempt(rig, session, f"CALL {tool} {json.dumps(given)}")
        assert "read-only" in last_result(rig), (tool, given)
    assert (sorted(Path(rig.repo).rglob("*")), sorted(Path(session.cwd).rglob("*"))) == before

    # Without the user's standing rule, which would let these by.
    edit_json(rig.world.home / ".claude/settings.json", {"permissions": {}})
    rig.restart(session)
    for command, expected in (
        ("find . -name '*.txt'", "./draft.txt"),
        ("git grep --untracked uncommitted", "draft.txt:uncommitted work of first"),
        ("thurbox-cli session get first", session.guest_of),
        ("thurbox-cli review show first", "draft.txt"),
    ):
        assert not run(rig, session, command)
        assert expected in last_result(rig), command
    assert not attempt(rig, session, "AGENT TRY touch by-a-subagent")
    assert not Path(session.cwd, "by-a-subagent").exists()


def last_result(rig):
    """What Claude Code last told the model of a tool's call."""
    blocks = (b for m in json.loads(rig.last_request())["messages"] for b in m["content"])
    return json.dumps([b for b in blocks if isinstance(b, dict) and "tool_use_id" in b][-1])


@only("codex")
def test_read_only_can_search_and_ask_thurbox_in_its_sandbox_and_not_write(rig):
    session = rig.ready(checkout=owner(rig, "first").name, access="read-only")
    assert not run(rig, session, "find . -name '*.txt' && git grep --untracked uncommitted")
    assert "draft.txt:uncommitted work of first" in rig.last_request()
    assert not run(rig, session, "thurbox-cli session get first")
    assert session.guest_of in json.loads(rig.last_request())["input"][-1]["output"]
    assert not run(rig, session, "thurbox-cli session get first >by-redirection")
    assert not Path(session.cwd, "by-redirection").exists()
    before = rig.site.git(rig.repo, "worktree", "list")
    assert not run(rig, session, "git worktree add mine; find . -name draft.txt -delete")
    assert rig.site.git(rig.repo, "worktree", "list") == before
    assert Path(session.cwd, "draft.txt").exists()


def test_ask_writes_nothing_unasked_and_edit_does(rig):
    careful = rig.ready(access="ask", worktree_branch="ask")
    # Codex asks only if the model wants to leave the sandbox.
    assert write(rig, careful, "a") or rig.cli.name == "codex"
    assert not Path(careful.cwd, "a").exists()
    editor = rig.ready(access="edit", worktree_branch="edit")
    assert not write(rig, editor, "b")
    assert Path(editor.cwd, "b").exists(), rig.screen(editor)


def test_full_access_runs_a_command_unasked(rig):
    # Claude Code refuses root unless told that it is in a sandbox, and warns once.
    rig.core.environment = {**rig.core.environment, "IS_SANDBOX": "1"}
    edit_json(rig.world.home / ".claude/settings.json", {"skipDangerousModePermissionPrompt": True})
    session = rig.ready(access="full", worktree_branch="full")
    assert not run(rig, session, "touch ~/outside")
    assert (rig.world.home / "outside").exists(), rig.screen(session)


def add_own_server(rig):
    """Under the very name that the session's own has."""
    home, entry = rig.world.home, {"command": sys.executable, "args": [SERVER, "own"]}
    match rig.cli.name:
        case "claude":
            edit_json(home / ".claude.json", {"mcpServers": {"docs": entry}})
        case "codex":
            table = "".join(f"{key} = {json.dumps(value)}\n" for key, value in entry.items())
            config = home / ".codex/config.toml"
            own = 'developer_instructions = "Own advice."\n'
            config.write_text(f"{own}{config.read_text()}[mcp_servers.docs]\n{table}")
        case "opencode":
            local = {"type": "local", "command": [entry["command"], *entry["args"]]}
            edit_json(home / ".config/opencode/opencode.json", {"mcp": {"docs": local}})
        case "copilot":
            servers = {"docs": {**entry, "tools": ["*"]}}
            edit_json(home / ".copilot/mcp-config.json", {"mcpServers": servers})


@only("claude", "codex", "opencode", "copilot")
def test_a_role_a_server_and_a_skill_arrive_at_launch_and_restart_beside_the_users_own(rig):
    home, secret = rig.world.home, "s3cret ${HOME} 'q'"
    add_own_server(rig)
    plain = rig.start(worktree_branch="plain")
    own_skills = agent_of(rig.core, plain).skills_folder(place_of(rig.core, plain))
    rig.world.cli("session", "delete", plain.id, "--force")
    for folder, name in ((f"{home}/kit", "chosen"), (own_skills, "handmade")):
        text = f"---\nname: {name}\ndescription: The {name} way to deploy\n---\nDo it.\n"
        rig.site.write(f"{folder}/{name}/SKILL.md", text)
    server = {"name": "docs", "command": sys.executable, "args": [SERVER, "given"]}
    presets.set_presets(rig.core, McpServer, [{**server, "env": {"TOKEN": secret}}])
    presets.set_presets(rig.core, Skill, [{"name": "chosen", "path": f"{home}/kit/chosen"}])
    session = None
    for advice in ("Speak like a pirate.", "Speak like a judge."):
        presets.set_presets(rig.core, Role, [{"name": "voice", "append_system_prompt": advice}])
        listed = [home / "listed-own", home / "listed-given"]
        for path in listed:
            path.unlink(missing_ok=True)
        if session:
            rig.restart(session)
        else:
            chosen = {"role": "voice", "mcp_server": ["docs"], "skill": ["chosen"]}
            session = rig.start(worktree_branch="work", **chosen)
        rig.turn(session, "hello")
        until(lambda: all(path.exists() for path in listed), explain=lambda: rig.screen(session))  # noqa: B023
        rig.turn(session, "again")
        sent = rig.last_request()
        wanted = (advice, "The chosen way", "handmade", "own_tool", "given_tool")
        assert [text for text in wanted if text not in sent] == []
        assert listed[1].read_text() == secret
        assert not processes(rig.world, "s3cret")
    assert rig.cli.name != "codex" or "Own advice." in sent
    assert rig.site.git(session.cwd, "status", "--porcelain", "--ignored") == ""


@only("claude")
def test_a_roles_tool_rules_hold_and_a_background_job_prevents_a_move(rig):
    rules = {"allowed_tools": ["Bash(touch:*)", "Bash(sleep:*)"], "disallowed_tools": ["Write"]}
    presets.set_presets(rig.core, Role, [{"name": "dev", "permission_mode": "default", **rules}])
    session = rig.ready(role="dev", worktree_branch="dev")
    assert not run(rig, session, "touch a")
    assert not write(rig, session, "b")
    assert rig.site.git(session.cwd, "status", "--porcelain") == "?? a"
    owner(rig, "other")
    rig.turn(session, "JOB sleep 600")
    with pytest.raises(ThurboxError, match="background work"):
        send(rig.core, rig.fresh(session), "hello", checkout="other")


@only("codex")
def test_a_background_terminal_prevents_a_move(rig):
    session = rig.ready(access="read-only", checkout=owner(rig, "first").name, add_dir=["/usr"])
    owner(rig, "other")
    rig.turn(session, "TRY sleep 600")
    with pytest.raises(ThurboxError, match="background work"):
        send(rig.core, rig.fresh(session), "hello", checkout="other")


@only("claude", "codex", "opencode", "copilot")
def test_thurboxs_own_server_is_offered(rig):
    session = rig.ready(mcp_server=[OWN_SERVER])
    rig.until(session, lambda row: rig.turn(row, "hello") and "set_roles" in rig.last_request())
