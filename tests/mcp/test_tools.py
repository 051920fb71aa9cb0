"""What the tools promise beyond the operations that they call."""

import asyncio
import threading

import pytest

from tests.support import mcp_reference
from tests.support.mcp_client import in_process
from tests.support.mcp_tour import SECRET
from tests.support.measured import settled
from tests.support.waiting import TIMEOUT, eventually
from thurbox.cli.creating import create
from thurbox.mcp.options import SPELLINGS
from thurbox.ops.prompts import mail
from thurbox.ops.sessions.access.presets import McpServer, Role, load
from thurbox.ops.setup import editor
from thurbox.ops.setup.mcp_clients import bearer_token
from thurbox.ops.state import watching
from thurbox.store.sessions import Session


def test_the_reference_is_current():
    assert mcp_reference.PAGE.read_text() == mcp_reference.page()


async def test_each_tool_is_described_typed_and_hinted(core):
    async with in_process(core) as tools:
        listed = {tool.name: tool for tool in (await tools.client.list_tools()).tools}
    for name, tool in listed.items():
        reads = name.startswith(("list_", "get_", "wait_", "capture_"))
        assert tool.annotations.read_only_hint == reads, name
        assert tool.annotations.destructive_hint or not name.startswith(("set_", "delete_")), name
        assert len(tool.description) > 30, name
        for schema in tool.input_schema["properties"].values():
            assert schema["description"] and schema.keys() & {"type", "anyOf"}, name
    # A client's model must not vouch for a fork.
    flags = {parameter.name for parameter in create.params} - {"batch", "trust_fork"}
    offered = listed["create_session"].input_schema["properties"]
    assert {SPELLINGS.get(flag, flag) for flag in flags} <= offered.keys()


async def test_results_are_the_clis(fleet):
    fleet.command("cat", name="héllo 世界", worktree_branch="work")
    async with in_process(fleet.core) as tools:
        (session,) = await tools.list_sessions()
        assert session.pop("status") == "running"
        assert [settled(session)] == list(map(settled, fleet.world.cli("session", "list")))
        assert await tools.list_projects() == fleet.world.cli("project", "list")
        error = await tools.refusal("get_session", session="nobody")
        assert f"error: {error}\n" == fleet.world.refusal("session", "get", "nobody")


@pytest.mark.parametrize(
    ("tool", "arguments", "words"),
    [
        ("get_sessions", {}, "no tool named 'get_sessions'"),
        ("get_session", {}, "session: Field required"),
        ("create_session", {"repo_path": "/", "acces": "read-only"}, "no argument 'acces'"),
        ("create_session", {"repo_path": "/", "access": "none"}, "access: Input should be"),
        ("create_session", {"name": "here"}, "repo_path is missing"),
        ("new_task", {"repo": "/", "repo_path": "/tmp"}, "repo_path is given twice"),
        ("get_scheduled_command", {"id": 2**70}, "id: Input should be less"),
        ("wait_session", {"session": "x", "timeout": -1}, "timeout: Input should be greater"),
        ("read_inbox", {}, "not inside a session"),
        ("update_project", {"project": "x"}, "no project matches"),
    ],
)
async def test_bad_arguments_are_refused_in_one_line(core, tool, arguments, words):
    async with in_process(core) as tools:
        assert words in await tools.refusal(tool, **arguments)
    assert not Session.select().exists()


async def test_a_bug_is_logged_and_the_server_goes_on(core, monkeypatch):
    monkeypatch.setattr(editor, "get_editor", lambda _: 1 / 0)
    async with in_process(core) as tools:
        assert str(core.paths.log) in await tools.refusal("get_editor_command")
        assert await tools.list_tasks() == []
    assert "ZeroDivisionError" in core.paths.log.read_text()


async def test_secrets_survive_an_edit_and_appear_nowhere(core, caplog):
    role = {"name": "dev", "env": {"API_TOKEN": SECRET}}
    server = {"name": "docs", "command": "docs", "env": {"API_TOKEN": SECRET}}
    async with in_process(core) as tools:
        said = [await tools.set_roles(roles=[role]), await tools.set_mcp_servers(servers=[server])]
        (listed,) = await tools.list_roles()
        said += await tools.set_roles(roles=[{**listed, "description": "Edited"}, {"name": "new"}])
        said += await tools.set_mcp_servers(servers=await tools.list_mcp_servers())
        before = await tools.list_roles()
        for bad in ([role, {**role, "name": "b", "env": SECRET}], [role, SECRET], role, SECRET):
            said.append(await tools.refusal("set_roles", roles=bad))
        assert await tools.list_roles() == before
    assert load(Role, "dev").env == load(McpServer, "docs").env == {"API_TOKEN": SECRET}
    assert load(Role, "dev").description == "Edited"
    assert SECRET not in f"{said}{before}{caplog.text}"


async def test_a_caller_inside_a_session_is_bound_by_its_access(fleet):
    caller = fleet.command("cat")
    Session.update(access="read-only").execute()
    async with in_process(fleet.core.acting_for(fleet.core.environment, caller.id)) as tools:
        assert "full" in await tools.refusal("set_roles", roles=[{"name": "mine"}])
        options = {"repo_path": fleet.repo, "agent": "standin", "access": "full"}
        assert "read-only" in await tools.refusal("create_session", **options)
        assert (await tools.send_message(to=caller.id, kind="note", body="Hi"))["enqueued"]
        assert [m["from_session_id"] for m in await tools.read_inbox()] == [caller.id]


async def test_saved_settings_are_seen(core):
    async with in_process(core) as tools:
        assert await tools.get_editor_command() == {"command": ""}
        (core.config.folder / "settings.toml").write_text('editor = "zed"\n')
        assert await tools.get_editor_command() == {"command": "zed"}
        assert await tools.set_editor_command(command="") == {"command": ""}


async def test_status_is_working_while_a_prompt_is_on_its_way(fleet, tick_loop):
    gate, open_gate = fleet.gate()
    fleet.add_agent("sleepy", "--asleep-until", gate)
    async with in_process(fleet.core) as tools:
        made = await tools.create_session(name="w", repo_path=fleet.repo, agent="sleepy")
        assert made["status"] == "starting"
        sent = await tools.send_prompt(session="w", text="/one")
        assert sent["queued"] and "raw" in sent["notes"][0]
        assert (await tools.get_session(session="w"))["status"] == "working"
        open_gate()
        async with asyncio.timeout(TIMEOUT):
            while (await tools.get_session(session="w"))["status"] != "idle":
                await asyncio.sleep(0.01)
        assert len(fleet.site.turns(made["id"])) == 1

        asked = await tools.send_prompt(session="w", text="ask", wait=True, timeout=TIMEOUT)
        assert asked["state"] == "blocked"
        await tools.send_prompt(session="w", text="two")
        blocked = await tools.wait_session(session="w", for_=["waiting"], timeout=0)
        assert blocked["status"] == "blocked"
        assert "timed out" in await tools.refusal(
            "wait_session", session="w", for_="done", timeout=0
        )


async def test_a_scheduled_command_is_sent_after_the_server_has_gone(fleet):
    session = fleet.command("cat")
    async with in_process(fleet.core) as tools:
        await tools.schedule_command(session=session.id, command_text="later", in_="1s")
    fleet.wait_for_text(session, "later")


async def test_a_cancelled_wait_stops(fleet, monkeypatch):
    session = fleet.command("cat")
    began, ended, changes = threading.Event(), threading.Event(), watching.changes

    def watched(*arguments):
        began.set()
        try:
            yield from changes(*arguments)
        finally:
            ended.set()

    monkeypatch.setattr(mail, "changes", watched)
    async with in_process(fleet.core) as tools:
        call = asyncio.create_task(tools.read_inbox(for_=session.id, claim=True, wait=True))
        await eventually(began.is_set)
        call.cancel()
        await eventually(ended.is_set)
        mail.send_message(fleet.core, session, "note", "Kept")
        assert [m["body"] for m in await tools.read_inbox(for_=session.id, wait=5)] == ["Kept"]


def test_a_token_of_the_users_own_is_read_as_saved_and_made_private(core):
    path = core.paths.data_dir / "mcp-token"
    path.write_bytes(b"\xef\xbb\xbfmine\r\n")
    assert (bearer_token(core), path.stat().st_mode & 0o777) == ("mine", 0o600)
    path.write_text("\n")
    assert len(token := bearer_token(core)) > 40 and bearer_token(core) == token
