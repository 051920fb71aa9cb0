"""A session's services, from the dashboard."""

from tests.support.operator import dashboard
from thurbox.ops.sessions.trust import trust_project

SERVICES = """
[[services]]
name = "web"
run = "echo '[b]serving' on $PORT; cat"
[[services]]
name = "api"
run = "echo no database; exit 3"
"""


async def test_one_key_starts_them_and_their_logs_are_shown(fleet):
    fleet.world.local.write(f"{fleet.repo}/.thurbox.toml", SERVICES)
    trust_project(fleet.core, fleet.repo)
    port = fleet.start("one", worktree=True).ports[0]
    async with dashboard(fleet.core) as you:
        await you.sees("& serve")
        await you.press("&")
        await you.sees(f"⇢ :{port}", "service api exited with code 3", "L logs")
        await you.press("L")
        await you.sees("Services of one", f"http://localhost:{port}", f"[b]serving on {port}")
        await you.press("j")
        await you.sees("no database", "exited 3")
        await you.press("x")
        await you.stops_seeing("exited 3")
        await you.press("escape")
        await you.stops_seeing("service api exited")
