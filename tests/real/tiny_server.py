"""An MCP server with one tool, named for its argument and described by $TOKEN."""

import json
import os
import sys

TOOL = {
    "name": f"{sys.argv[1]}_tool",
    "description": os.environ.get("TOKEN", "none"),
    "inputSchema": {"type": "object", "properties": {}},
}

for message in map(json.loads, sys.stdin):
    if "id" not in message:
        continue
    answer = {"error": {"code": -32601, "message": "no such method"}}
    if message["method"] == "initialize":
        about = {"serverInfo": {"name": "tiny", "version": "1"}, "capabilities": {"tools": {}}}
        answer = {"result": {**about, "protocolVersion": message["params"]["protocolVersion"]}}
    elif message["method"] == "tools/list":
        answer = {"result": {"tools": [TOOL]}}
        with open(os.path.expanduser(f"~/listed-{sys.argv[1]}"), "w") as file:
            file.write(TOOL["description"])
    print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)
