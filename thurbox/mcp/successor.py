"""After an upgrade: a client cannot be told to reconnect, so its calls go to the new version."""

import os

from mcp import Client, StdioServerParameters
from mcp.types import CallToolResult

from thurbox.mcp.framework import Json
from thurbox.ops.installation import successor


async def forward(name: str, arguments: Json) -> CallToolResult:
    command, *args = successor("thurbox-mcp")
    server = StdioServerParameters(command=command, args=args, env=dict(os.environ))
    async with Client(server) as client:
        return await client.call_tool(name, arguments)
