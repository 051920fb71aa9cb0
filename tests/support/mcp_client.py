"""thurbox-mcp as a client meets it, through the SDK."""

import json
import re
import subprocess
from contextlib import asynccontextmanager

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support.world import BIN
from thurbox.store.database import db

PROGRAM = str(BIN / "thurbox-mcp")


class Tools:
    """`await tools.get_session(session="x")` is the JSON of a call that must succeed."""

    def __init__(self, client):
        self.client = client
        self.called = set()

    def __getattr__(self, tool):
        async def succeed(**arguments):
            is_error, data = await self._call(tool, arguments)
            assert not is_error, data
            self.called.add(tool)
            return data

        return succeed

    async def refusal(self, tool, **arguments):
        is_error, data = await self._call(tool, arguments)
        assert is_error and list(data) == ["error"], data
        assert "\n" not in data["error"]
        return data["error"]

    async def _call(self, tool, arguments):
        result = await self.client.call_tool(tool, {k.rstrip("_"): v for k, v in arguments.items()})
        (item,) = result.content
        return result.is_error, json.loads(item.text)


class HttpServer:
    def __init__(self, world, *flags):
        self.world = world
        argv = [PROGRAM, "--transport", "streamable-http", "--port", "0", *flags]
        self.process = world.start(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.greeting = self.process.stderr.readline()
        self.port = int(re.search(r":(\d+)/mcp", self.greeting)[1])
        self.entry = printed_config(world, *argv[1:], "--port", str(self.port))


def printed_config(world, *flags):
    text = subprocess.check_output([PROGRAM, *flags, "--print-config"], env=world.env)
    return json.loads(text)["mcpServers"]["thurbox"]


@asynccontextmanager
async def over_stdio(world, **options):
    server = StdioServerParameters(**printed_config(world), cwd=world.home)
    server.env |= world.env
    async with Client(server, **options) as client:
        yield Tools(client)


@asynccontextmanager
async def over_http(world, server=None, **options):
    entry = (server or HttpServer(world)).entry
    async with (
        httpx2.AsyncClient(headers=entry["headers"], timeout=60) as http,
        Client(streamable_http_client(entry["url"], http_client=http), **options) as client,
    ):
        yield Tools(client)


@asynccontextmanager
async def in_process(core):
    from thurbox.mcp.server import Server

    class OfThisWorld(Server):
        def _answer(self, *call):
            # Worker threads outlive a test, and must not keep its store open for the next.
            with db.connection_context():
                return super()._answer(*call)

    async with Client(OfThisWorld(core)) as client:
        yield Tools(client)
