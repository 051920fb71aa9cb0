import asyncio
import json
import time
from statistics import median

from tests.benchmarks import crowd
from tests.benchmarks.figures import Figure, benchmark
from tests.benchmarks.fleet import LIGHT_AGENT, Thurbox
from tests.support.mcp_client import over_http, over_stdio

CALLS = 31


async def median_ms(tools, tool, **arguments):
    """At the client. Calls are spaced, so that none gains from the one before."""
    times = []
    for _ in range(CALLS):
        start = time.perf_counter()
        result = await tools.client.call_tool(tool, arguments)
        times.append(time.perf_counter() - start)
        assert not result.is_error, result
        await asyncio.sleep(0.1)
    return 1000 * median(times)


async def measure(world):
    one = {"session": "agent-250"}
    async with over_stdio(world) as stdio, over_http(world) as http:
        return {
            "get_session": await median_ms(stdio, "get_session", **one),
            "get_session by HTTP": await median_ms(http, "get_session", **one),
            "list_roles": await median_ms(stdio, "list_roles"),
            "list_sessions": await median_ms(stdio, "list_sessions"),
        }


@benchmark
def mcp(world):
    Thurbox(world, 500, program=LIGHT_AGENT).start()
    for work, taken in asyncio.run(measure(world)).items():
        required = 50 if work == "list_sessions" else 10
        yield Figure(f"MCP {work}, 500 sessions", taken, "ms", required)


async def time_the_tools(world, repo):
    """Every tool that needs no network or VM. One that only reads gets the median of three."""
    times = {}
    async with over_stdio(world) as tools:
        listed = (await tools.client.list_tools()).tools
        reads = {tool.name for tool in listed if tool.annotations.read_only_hint}

        async def call(tool, **arguments):
            taken = []
            for _ in range(3 if tool in reads else 1):
                start = crowd.clock()
                result = await tools.client.call_tool(tool, arguments)
                taken.append(1000 * (crowd.clock() - start))
                assert not result.is_error, result
            times[tool] = median(taken)
            return json.loads(result.content[0].text)

        it = {"session": "it"}
        await call("create_session", name="it", repo_path=repo, worktree_branch="it")
        await call("wait_session", **it)
        await call("send_prompt", **it, text="sh echo value = 2 >app.py")
        await call("wait_session", **it)
        await call("get_session", **it)
        await call("capture_session_output", **it)
        await call("send_message", to="it", kind="note", body="hello", no_wake=True)
        await call("read_inbox", **it, claim=True)
        later = await call("schedule_command", **it, command_text="hello", cron="@daily")
        await call("get_scheduled_command", id=later["id"])
        await call("cancel_scheduled_command", id=later["id"])
        await call("create_project", name="shop")
        await call("update_project", project="shop", name="store")
        await call("get_project", project="store")
        await call("delete_project", project="store")
        await call("set_roles", roles=[{"name": "dev"}])
        await call("set_mcp_servers", servers=[{"name": "docs", "command": "docs"}])
        await call("set_skills", skills=[])
        await call("set_editor_command", command="vi")
        await call("get_editor_command")
        await call("set_containerfile_template", name="bare", containerfile_content="FROM scratch")
        await call("get_containerfile_template", name="bare")
        await call("delete_containerfile_template", name="bare")
        await call("get_review", **it)
        await call("drop_from_review", **it, paths=["app.py"])
        await call("undo_review", **it)
        await call("start_service", **it)
        await call("stop_service", **it)
        talk = {"session": "talk"}
        await tools.create_session(name="talk", repo_path=repo, agent="claude")
        await tools.send_prompt(**talk, text="RUN echo hello", wait=True)
        (question,) = await call("list_questions")
        await call("answer_questions", question_ids=[question["id"]], answer="allow")
        await tools.wait_session(**talk, **{"for": "done"})
        await call("list_search_hits", text="hello")
        for tool in ("get_digest", "get_usage", "get_quota"):
            await call(tool)
        await call("sleep_session", **talk)
        await call("wake_session", **talk)
        for tool in listed:
            is_new = tool.name.startswith("list_") and tool.name not in times
            if is_new and not tool.input_schema.get("required"):
                await call(tool.name)
        await call("get_review", **it)
        await call("approve_review", **it, how="merge")
        await call("restart_session", **it)
        await call("delete_session", **it, force=True)
        await call("restore_session", **it)
        await call("new_task", title="door", repo_path=repo)
    return times


@benchmark
def tools(_):
    yield from crowd.sweep("MCP", lambda world, repo: asyncio.run(time_the_tools(world, repo)))
