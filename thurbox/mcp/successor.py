"""After an upgrade: a client cannot be told to reconnect, so its calls go to the new version.

Not through the SDK's client, which imports as it goes from folders that may be gone by now.
"""

import asyncio
import json
import sys

from mcp.types import CallToolResult, TextContent

from thurbox.mcp.framework import Json
from thurbox.ops.installation import load_code, successor

_GREETING = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "thurbox", "version": "previous"},
}
_NO_ANSWER = '{"error": "thurbox was upgraded, and the new version did not answer; try again"}'

# As does anyio, under the SDK's server.
load_code("anyio._core", "anyio.abc", "anyio.streams")


async def forward(name: str, arguments: Json) -> CallToolResult:
    pipe = asyncio.subprocess.PIPE
    command = successor("thurbox-mcp")
    server = await asyncio.create_subprocess_exec(
        *command, stdin=pipe, stdout=pipe, limit=sys.maxsize
    )
    assert server.stdin and server.stdout
    try:
        for message in (
            {"id": 0, "method": "initialize", "params": _GREETING},
            {"method": "notifications/initialized"},
            {"id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}},
        ):
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        async for line in server.stdout:
            if (answer := json.loads(line)).get("id") == 1 and "result" in answer:
                return CallToolResult.model_validate(answer["result"])
            if "error" in answer:
                break
        return CallToolResult(content=[TextContent(type="text", text=_NO_ANSWER)], is_error=True)
    finally:
        server.stdin.close()  # At which it cancels the call, and leaves.
