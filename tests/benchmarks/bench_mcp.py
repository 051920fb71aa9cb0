import asyncio
import time
from statistics import median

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
        yield Figure(f"MCP {work}, 500 sessions", taken, "ms", 10)
