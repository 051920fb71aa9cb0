"""thurbox-mcp under other people's clients: the MCP Inspector, and real agents as Admin."""

import json
import subprocess
from types import SimpleNamespace

import pytest

from tests.real.conftest import only
from tests.real.rig import INSTALLED, NODE
from tests.support.https import https_server
from tests.support.mcp_client import HttpServer, Tools, printed_config
from tests.support.mcp_tour import tour
from thurbox.ops import admin
from thurbox.ops.refs import find_session
from thurbox.ops.state.attention import Group, group_of
from thurbox.ops.tasks.admin_upkeep import apply_admin_setting
from thurbox.store.pending import pending_work

INSPECTOR = INSTALLED / "inspector/node_modules/.bin/mcp-inspector"
TOOL_REFUSED = 5  # its exit code


class Inspector:
    """Given the configuration that --print-config prints, unchanged."""

    def __init__(self, world, entry):
        self.config = world.root / "inspector.json"
        self.config.write_text(json.dumps({"mcpServers": {"thurbox": entry}}))

    def ask(self, method, *options):
        server = ["--config", self.config, "--server", "thurbox", "--format", "json"]
        argv = [NODE, INSPECTOR, "--cli", *server, "--method", method, *options]
        done = subprocess.run(argv, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        assert done.returncode in (0, TOOL_REFUSED), done.stdout + done.stderr
        return json.loads(done.stdout)["result"]

    async def call_tool(self, name, arguments):
        given = ["--tool-name", name, "--tool-args-json", json.dumps(arguments)]
        result = self.ask("tools/call", *given)
        content = [SimpleNamespace(**item) for item in result["content"]]
        return SimpleNamespace(is_error=result.get("isError"), content=content)


@pytest.mark.timeout(600)
async def test_the_inspector_lists_and_calls_every_tool_over_http(fleet):
    with https_server(fleet.world) as address:
        inspector = Inspector(fleet.world, HttpServer(fleet.world).entry)
        await tour(tools := Tools(inspector), fleet, f"{address}/disk.img")
    listed = inspector.ask("tools/list", "--strict")["tools"]
    assert tools.called == {tool["name"] for tool in listed}


async def test_the_inspector_lists_and_calls_tools_over_stdio(fleet):
    inspector = Inspector(fleet.world, printed_config(fleet.world))
    assert "create_session" in {tool["name"] for tool in inspector.ask("tools/list")["tools"]}
    made = await Tools(inspector).create_session(repo_path=fleet.repo, command=["cat"])
    assert fleet.wait(fleet.session(made["id"]), "running")


def last_tool_result(rig):
    """As the model was given it."""
    requests = map(json.loads, rig.log.with_suffix(".requests").read_text().splitlines())
    contents = (message["content"] for request in requests for message in request["messages"])
    blocks = [block for content in contents if isinstance(content, list) for block in content]
    result = [block for block in blocks if block["type"] == "tool_result"][-1]["content"]
    return result if isinstance(result, str) else result[0]["text"]


@only("claude")
def test_admin_sets_up_a_role_and_drives_a_worker_with_no_dialog(rig):
    apply_admin_setting(rig.core)
    session = rig.wait(find_session("Admin"), "blocked")
    assert "trust" in session.question.lower() and session.cwd == admin.folder(rig.core)
    assert group_of(session) == Group.UNUSED and not pending_work().agents
    rig.answer(session, "Down", "Enter")
    rig.wait_ready(session)
    before = len(rig.states(session))

    def call(tool, **arguments):
        rig.turn(session, f"CALL mcp__thurbox__{tool} {json.dumps(arguments)}")
        return json.loads(last_tool_result(rig))

    role = {"name": "developer", "permission_mode": "acceptEdits"}
    assert call("set_roles", roles=[role])[0].items() >= role.items()
    worker = call("create_session", name="w", repo_path=rig.repo, role="developer", worktree=True)
    assert (worker["role"], find_session("w").creator_id) == ("developer", session.id)
    assert call("send_prompt", session="w", text="Say hello")["session_id"] == worker["id"]
    assert call("wait_session", session="w", timeout=30)["state"] == "done"
    assert "echo: Say hello" in call("capture_session_output", session="w")["output"]
    assert "blocked" not in rig.states(session)[before:] + rig.states(find_session("w"))
