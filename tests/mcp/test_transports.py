"""The real program, over stdio and over HTTP."""

import asyncio
import json
import signal
import stat
import subprocess

import httpx2
import psutil
import pytest

from tests.support.https import https_server
from tests.support.mcp_client import PROGRAM, HttpServer, over_http, over_stdio
from tests.support.mcp_tour import tour
from tests.support.waiting import eventually, until

pytestmark = pytest.mark.thorough

HELLO = {
    "jsonrpc": "2.0",
    "id": 0,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    },
}
READY = {"jsonrpc": "2.0", "method": "notifications/initialized"}


def call(number, tool, **arguments):
    params = {"name": tool, "arguments": arguments}
    return {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}


@pytest.mark.parametrize("connect", [over_stdio, over_http])
async def test_every_tool(fleet, connect):
    with https_server(fleet.world) as address:
        async with connect(fleet.world) as tools:
            await tour(tools, fleet, f"{address}/disk.img")
            assert tools.called == {tool.name for tool in (await tools.client.list_tools()).tools}


async def test_a_wait_that_is_given_up_over_http_claims_no_mail(fleet):
    fleet.command("cat", name="reader")
    server = HttpServer(fleet.world)
    for mode in ("auto", "legacy"):
        async with over_http(fleet.world, server, mode=mode) as tools:
            waiting = asyncio.create_task(tools.read_inbox(for_="reader", claim=True, wait=True))
            await tools.refusal("read_inbox", for_="reader", wait=0.3)
            waiting.cancel()
            await tools.refusal("read_inbox", for_="reader", wait=1)
            await tools.send_message(to="reader", kind="note", body=mode)
            await tools.refusal("wait_session", session="reader", timeout=0.3)
            assert [m["body"] for m in await tools.read_inbox(for_="reader", claim=True)] == [mode]

    async with over_http(fleet.world, server) as tools:
        waiting = asyncio.create_task(tools.wait_session(session="reader"))
        await tools.refusal("wait_session", session="reader", timeout=0.3)
        server.process.send_signal(signal.SIGINT)
        await eventually(lambda: server.process.poll() is not None)
        await asyncio.gather(waiting, return_exceptions=True)
    assert server.process.stderr.read() == ""


def test_stdout_holds_only_protocol_and_the_server_ends_with_its_input(fleet):
    fleet.world.configure(
        "settings.toml", '[[hooks]]\non = "before:session.create"\nrun = "echo hi"'
    )
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    server = fleet.world.start([PROGRAM], text=True, bufsize=1, **pipes)

    def ask(*messages):
        server.stdin.writelines(f"{json.dumps(message)}\n" for message in messages)
        return json.loads(server.stdout.readline())

    assert ask(HELLO)["result"]["serverInfo"]["name"] == "thurbox"
    create = call(1, "create_session", name="cat", repo_path=fleet.repo, command=["cat"])
    assert ask(READY, create)["result"]["isError"] is False
    # More waits than the SDK has threads.
    waits = [call(10 + number, "read_inbox", session="cat", wait=True) for number in range(45)]
    assert ask(*waits, call(2, "list_tasks"))["id"] == 2
    server.stdin.close()
    until(lambda: server.poll() is not None)
    assert (server.returncode, server.stderr.read()) == (0, "")
    assert all(json.loads(line)["jsonrpc"] for line in server.stdout)


def test_http_refuses_all_but_the_token_from_this_machines_names(world):
    server = HttpServer(world, "--allow-host", "Devbox.test")
    url, good = server.entry["url"], server.entry["headers"]
    token_file = world.data_dir / "mcp-token"
    token = token_file.read_text().strip()
    assert stat.S_IMODE(token_file.stat().st_mode) == 0o600
    assert good == {"Authorization": f"Bearer {token}"} and len(token) > 40

    with httpx2.Client(headers={"Accept": "application/json, text/event-stream"}) as http:

        def status(headers, method="POST"):
            return http.request(method, url, json=HELLO, headers=headers).status_code

        assert {status({}, method) for method in ("POST", "GET", "DELETE")} == {401}
        for wrong in ("Bearer", f"Bearer {token[:-1]}", f"Basic {token}", "Bearer é".encode()):
            assert status({"Authorization": wrong}) == 401
        for host in ("other.test", f"other.test:{server.port}", "localhost.other.test"):
            assert status({**good, "Host": host}) == 421
        for origin in ("http://other.test", "null", f"http://localhost:{server.port + 1}"):
            assert status({**good, "Origin": origin}) == 403
        for host in ("localhost:9", f"[::1]:{server.port}", "devbox.test"):
            assert status({**good, "Host": host}) == 200
        assert status({**good, "Origin": f"http://localhost:{server.port}"}) == 200

    taken = [PROGRAM, "--transport", "streamable-http", "--port", str(server.port)]
    second = subprocess.run(taken, capture_output=True, text=True)
    assert (second.returncode, second.stdout) == (1, "")
    assert second.stderr.startswith("error: cannot listen") and second.stderr.count("\n") == 1
    assert token not in " ".join(psutil.Process(server.process.pid).cmdline())
    server.process.terminate()
    assert token not in server.greeting + "".join(server.process.communicate())


async def test_a_server_on_every_address_checks_the_host_too():
    from thurbox.mcp.http import Guard

    async def status(host):
        sent = []

        async def send(message):
            sent.append(message)

        scope = {"type": "http", "server": ("192.0.2.7", 8080), "headers": [(b"host", host)]}
        await Guard(None, "token", ["localhost"])(scope, None, send)
        return sent[0]["status"]

    assert await status(b"other.test:8080") == 421
    assert await status(b"192.0.2.7:8080") == 401


def test_a_server_knows_its_session_though_its_client_cleared_the_environment(fleet):
    messages = (HELLO, READY, call(1, "read_inbox"), call(2, "set_roles", roles=[]))
    (fleet.world.home / "calls").write_text("".join(f"{json.dumps(m)}\n" for m in messages))
    script = '(cat ~/calls; cat) | env -u THURBOX_SESSION "$0" >~/answers'
    fleet.command("sh", "-c", script, PROGRAM)
    path = fleet.world.home / "answers"
    until(lambda: path.exists() and path.read_text().count("\n") == 3)
    results = {a["id"]: a["result"] for a in map(json.loads, path.read_text().splitlines())}
    assert results[1]["content"][0]["text"] == "[]"
    assert results[2]["isError"] and "full" in results[2]["content"][0]["text"]
