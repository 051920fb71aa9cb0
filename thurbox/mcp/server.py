"""The server, and the one place where results and errors become a tool's text."""

import inspect
import json
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import anyio
import msgspec
from mcp.server import MCPServer
from mcp.server.mcpserver.tools import Tool
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import ValidationError

from thurbox import __version__
from thurbox.errors import Requested, ThurboxError, UsageError, expected
from thurbox.mcp.framework import Declared, Json, Toolset, serving
from thurbox.mcp.from_actions import add_tools_of_actions
from thurbox.mcp.successor import forward
from thurbox.mcp.tools import boxes, orchestration, sessions, setup
from thurbox.ops.admin import SERVER_NAME
from thurbox.ops.core import Core
from thurbox.ops.installation import is_replaced
from thurbox.ops.keeper_launch import ensure_keeper
from thurbox.ops.log import logged
from thurbox.ops.plain_text import brief
from thurbox.ops.state.watching import interruption

_REVIEW = Toolset("Review", "review")
TOOLSETS = (sessions.tools, _REVIEW, orchestration.tools, boxes.tools, setup.tools)
add_tools_of_actions(TOOLSETS, default=setup.tools)
INSTRUCTIONS = """\
thurbox runs coding agents in terminals and git worktrees, and the operator watches them in its \
dashboard. To delegate: create_session with a prompt, wait_session, then capture_session_output; \
or send_prompt with wait, which returns the agent's reply. A `blocked` session shows a dialog that \
only the operator can answer. Results are JSON, and times are Unix milliseconds. Errors and notes \
use thurbox-cli's words: `session list` is list_sessions, and --base-branch is base_branch."""


class Server(MCPServer[None]):
    def __init__(self, core: Core) -> None:
        self._core = core
        declared = [each for toolset in TOOLSETS for each in toolset.tools]
        self._tools = {each.function.__name__: (as_tool(each), each) for each in declared}
        # Waits would use up the usual pool of threads, which stdio itself needs.
        self._threads = anyio.CapacityLimiter(math.inf)
        super().__init__(
            SERVER_NAME,
            instructions=INSTRUCTIONS,
            version=__version__,
            tools=[tool for tool, _ in self._tools.values()],
            log_level="WARNING",
        )

    async def call_tool(self, name: str, arguments: Json, context: Any = None) -> CallToolResult:
        """In place of the SDK's, whose errors are not JSON and which ignores unknown arguments."""
        if is_replaced():
            return await forward(name, arguments)
        answers = []

        async def ask() -> None:
            answer = partial(self._answer, name, arguments)
            answers.append(await anyio.to_thread.run_sync(answer, limiter=self._threads))

        # A thread can see only anyio's kind of cancellation, into which a group turns asyncio's.
        async with anyio.create_task_group() as group:
            group.start_soon(ask)
        return answers[0]

    def _answer(self, name: str, arguments: Json) -> CallToolResult:
        serving.set(self._core)
        interruption.set(self._between_looks)
        try:
            self._core.config.reload_if_saved()
            return _result(self._bound(name, arguments)())
        except Requested as request:
            return _result(request.result)
        except Exception as error:
            if (known := expected(error)) is None:
                known = ThurboxError(f"{name} met a bug in thurbox; see {self._core.paths.log}")
                with logged(self._core, f"calling {name}"):
                    raise
            return _result({"error": brief(str(known))}, is_error=True)
        finally:
            ensure_keeper(self._core)

    def _between_looks(self) -> None:
        anyio.from_thread.check_cancelled()
        self._core.config.reload_if_saved()

    def _bound(self, name: str, given: Json) -> Callable[[], Any]:
        if name not in self._tools:
            raise UsageError(f"no tool named {name!r}; list the tools to see their names")
        tool, declared = self._tools[name]
        arguments: Json = {}
        for key, value in given.items():
            if (meant := declared.synonyms.get(key, key)) not in tool.parameters["properties"]:
                known = ", ".join(tool.parameters["properties"]) or "none"
                raise UsageError(f"{name} has no argument {key!r}; it takes: {known}")
            if value is not None and arguments.setdefault(meant, value) != value:
                raise UsageError(f"{meant} is given twice, in two spellings; give one")
        try:
            model = tool.fn_metadata.arg_model
            values = model.model_validate(tool.fn_metadata.pre_parse_json(arguments))
        except ValidationError as error:
            # Only the place and the rule: a value may be a secret.
            problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise UsageError("; ".join(problems)) from None
        return partial(declared.function, **vars(values))


def as_tool(declared: Declared) -> Tool:
    tool = Tool.from_function(
        declared.function,
        description=" ".join((inspect.getdoc(declared.function) or "").split()),
        annotations=ToolAnnotations(
            read_only_hint=declared.effect == "reads",
            destructive_hint=declared.effect == "destroys",
        ),
        structured_output=False,
    )
    tool.parameters["additionalProperties"] = False
    definitions = tool.parameters.pop("$defs", {})
    for schema in tool.parameters["properties"].values():
        _simplify(schema, definitions)
    return tool


def _simplify(schema: Json, definitions: Json) -> None:
    """Leave out unions with null, and references, which several clients and models mishandle."""
    if "anyOf" in schema:
        choices = [choice for choice in schema.pop("anyOf") if choice != {"type": "null"}]
        schema |= choices[0] if len(choices) == 1 else {"anyOf": choices}
    if schema.get("default", ...) is None:
        del schema["default"]
    if reference := schema.get("items", {}).get("$ref"):
        schema["items"] = definitions[reference.rpartition("/")[2]]


def _result(data: Any, *, is_error: bool = False) -> CallToolResult:
    try:
        text = msgspec.json.encode(data).decode()
    except UnicodeError:  # A file name that is not UTF-8, which only JSON's escapes can carry.
        text = json.dumps(data)
    return CallToolResult(content=[TextContent(type="text", text=text)], is_error=is_error)
