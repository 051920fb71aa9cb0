"""Roles, servers and skills, shared worktrees, and approval cards."""

import pytest

from tests.support import doubles
from tests.support.operator import dashboard
from thurbox.errors import Requested
from thurbox.ops.actions.creating import create_sessions
from thurbox.ops.actions.requests import list_requests
from thurbox.ops.prompts import mail
from thurbox.ops.refs import find_session, live_sessions
from thurbox.ops.sessions.access.presets import (
    McpServer,
    Role,
    Skill,
    list_presets,
    load,
    save_preset,
)
from thurbox.ops.sessions.request import SessionRequest


async def test_a_role_is_added_edited_and_removed_and_its_secret_stays_hidden(fleet):
    async with dashboard(fleet.core) as you:
        await you.command("edit the roles")
        await you.sees("No roles yet")
        await you.press("n", *"dev", "tab", *"Writes code", "tab", *"accept", "tab")
        await you.press(*"Edit, Bash(echo a,b)", "tab", "tab", "tab", "tab", *"KEY", "enter")
        await you.sees("each variable as NAME=value")
        await you.press(*"=hunter2", "enter")
        await you.sees("allows Edit, Bash(echo a,b) · 1 variable")
        await you.press("enter")
        await you.sees("KEY=********")
        await you.press(*"eloper", "enter")
        await you.until(lambda: [r["name"] for r in list_presets(Role)] != ["dev"])
        (entry,) = list_presets(Role)
        role = load(Role, entry["name"])
        assert (role.permission_mode, role.env) == ("acceptEdits", {"KEY": "hunter2"})
        assert role.allowed_tools == ["Edit", "Bash(echo a,b)"]
        await you.sees("Roles", role.name)
        await you.stops_seeing("Edit role")
        await you.press("d", "y")
        await you.sees("No roles yet")


async def test_a_new_session_takes_a_shared_worktree_a_level_a_role_a_server_and_a_skill(fleet):
    doubles.install(fleet.world, "claude")
    fleet.world.local.write(fleet.world.home / "kit/SKILL.md", "")
    save_preset(fleet.core, Role, {"name": "critic"})
    coder = fleet.start("coder", worktree_branch="work")
    async with dashboard(fleet.core, size=(150, 40)) as you:
        await you.command("edit the mcp servers")
        await you.press("n", *"docs", "tab", *"npx 'a b'", "enter")
        await you.sees("MCP servers", "npx 'a b'")
        await you.stops_seeing("New MCP server")
        await you.press("escape")
        await you.command("edit the skills")
        await you.press("n", *"ship", "tab", *"~/kit", "enter")
        await you.until(lambda: list_presets(Skill))
        await you.stops_seeing("New skill")
        await you.press("escape", "n", "enter", "tab", *"rev", "tab", *"claude", "tab")
        await you.sees("Shared worktree: coder")
        await you.press(*"coder", "tab", "tab", "tab", *"read-o", "tab", *"crit", "tab")
        await you.press(*"docs", "tab", *"ship", "enter", "enter")
        await you.until(lambda: you.selected == "rev")
        await you.press("i")
        # In the list, on the pane's frame, and in the details.
        await you.until(lambda: you.screen.count("Shared worktree") == 3)
        await you.sees("Shared worktree of coder")
    guest = find_session("rev")
    assert (guest.cwd, guest.access, guest.role) == (coder.cwd, "read-only", "critic")
    assert (guest.mcp_servers, guest.skills) == (["docs"], ["ship"])
    assert load(McpServer, "docs").args == ["a b"]


async def test_cards_are_answered_one_at_a_time(fleet):
    doubles.install(fleet.world, "claude")
    fleet.world.configure("settings.toml", 'share_checkouts = "ask"')
    lead = fleet.start("lead", worktree_branch="work")
    inside = fleet.core.acting_for(fleet.core.environment, lead.id)
    for name in ("first", "[b]second"):
        request = SessionRequest(name=name, agent="claude", checkout="self", access="read-only")
        with pytest.raises(Requested):
            create_sessions(inside, [request])
    async with dashboard(fleet.core) as you:
        await you.sees("asks to start first", "Y answer")
        assert you.app.ui.overview.waiting()[0].name == "lead"
        await you.press("Y")
        await you.sees("Worktree of  lead", "read-only", "1 more waiting")
        await you.press("y", "y")
        await you.sees("[b]second")
        await you.stops_seeing("more waiting")
        await you.press("n", *"not now", "enter")
        await you.until(lambda: you.dialog is None and not list_requests(you.app.ui.core))
    assert [session.name for session in live_sessions()] == ["lead", "first"]
    assert mail.read_inbox(fleet.core, lead)[-1].body.endswith("denied. not now")


async def test_a_session_is_moved_into_a_worktree(fleet):
    fleet.world.add_standin("resumer", signals=True, resume_args=["--resume", "x"])
    coder = fleet.start("coder", worktree_branch="work")
    fleet.start("rev", agent="resumer")
    async with dashboard(fleet.core) as you:
        await you.select("rev")
        await you.press("M", "enter")
        await you.sees("Shared worktree of coder")
        await you.until(lambda: you.dialog is None)  # Until then the move may be taken back.
    assert find_session("rev").cwd == coder.cwd
