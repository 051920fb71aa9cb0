"""Nothing that an agent wrote runs until the operator asks."""

import json

import pytest

from tests.support import doubles
from tests.support.operator import dashboard
from thurbox.ops.sessions.running import restart_session
from thurbox.ops.sessions.trust import trust_project
from thurbox.tui.review.view import ReviewView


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


@pytest.mark.parametrize("auto_check", [False, True])
async def test_a_rewritten_check_runs_by_itself_only_with_auto_check(
    fleet, auto_check, monkeypatch
):
    looks, look = [], ReviewView._looked

    async def counted_look(view):
        is_drawn = bool(view.reading.sheet)
        await look(view)  # Any check that runs by itself has ended when this has.
        looks.append(is_drawn)

    monkeypatch.setattr(ReviewView, "_looked", counted_look)
    doubles.install(fleet.world, "claude")
    site, ran = fleet.world.local, fleet.world.home / "ran"
    site.commit(fleet.repo, {"test.sh": "true\n"})
    trust(fleet, f"check = 'sh test.sh'\nauto_check = {json.dumps(auto_check)}")
    session = fleet.start("coder", state=None, agent="claude", access="edit", worktree_branch="a")
    site.write(f"{session.cwd}/test.sh", "echo once >>~/ran\n")
    async with dashboard(fleet.core) as you:
        await you.sees("coder · ready")
        await you.press("3")
        if not auto_check:
            await you.until(lambda: any(looks))
            assert not ran.exists()
            await you.sees("+ echo once", "Check not run")
            await you.press("!")
        await you.sees("Check passed")
    assert ran.read_text() == "once\n"
