"""Nothing that an agent wrote runs until the operator asks."""

from tests.support.operator import dashboard
from thurbox.ops.sessions.running import restart_session
from thurbox.ops.sessions.trust import trust_project


def trust(fleet, text):
    fleet.world.local.write(f"{fleet.repo}/.thurbox.toml", text)
    trust_project(fleet.core, fleet.repo)


async def test_a_held_setup_is_read_and_run_by_key(fleet):
    site, ran = fleet.world.local, fleet.world.home / "ran"
    site.commit(fleet.repo, {"x.sh": "true\n"})
    session = fleet.start("coder", worktree_branch="work")
    trust(fleet, "setup = 'sh x.sh'")
    site.write(f"{session.cwd}/x.sh", "touch ~/ran # \x1b[2K\rtrue\n")
    restart_session(fleet.core, session)
    async with dashboard(fleet.core) as you:
        await you.sees("1 needs you", "Y answer")
        await you.press("Y")
        await you.sees("sh x.sh", "-true", r"+touch ~/ran # \x1b[2K\rtrue")
        assert not ran.exists()
        await you.press("y")
        await you.until(ran.exists)
