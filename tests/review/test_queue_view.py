"""The merge queue in the dashboard."""

import pytest

from tests.review.test_queue import GATED, NO_BAD_FILE, landed, sessions_with, with_check
from tests.support.admin import turn_off_admin
from tests.support.operator import dashboard


@pytest.fixture(autouse=True)
def _quiet(world):
    turn_off_admin(world)


async def open_review(operator, sessions):
    """Once all of the work has been counted and surveyed."""
    ui = operator.app.ui
    await operator.until(lambda: all(ui.overview.sessions[each.id].added for each in sessions))
    await operator.press("3")
    await operator.until(lambda: not ui.view.reading.is_surveying and ui.view.reading.sheet)
    await operator.until(lambda: all(ui.view.reading.entries.get(each.id) for each in sessions))


def ready(operator):
    entries = operator.app.ui.view.reading.entries.values()
    return [entry for entry in entries if entry and entry.status == "ready"]


async def test_work_that_fails_its_check_lands_only_if_the_operator_skips_the_check(desk):
    with_check(desk, f"echo found $(ls bad); {NO_BAD_FILE}")
    sessions = sessions_with(desk, "bad")
    async with dashboard(desk.core) as operator:
        await open_review(operator, sessions)
        await operator.press("A", "m", "enter")
        await operator.sees("Press Q for more")
        assert landed(desk) == set()
        await operator.press("escape", "Q")
        await operator.sees("Merge queue", "fails with this work merged", "hand over")
        await operator.press("escape", "5")
        await operator.sees("bad · turned back", "found bad", "F  Send the agent")
        await operator.press("3")
        await operator.sees("A approve")
        await operator.press("A", "tab", "s", "k", "enter")
        await operator.until(lambda: desk.site.exists(f"{desk.repo}/bad"))
        await operator.sees("Nothing left")


async def test_three_keys_land_all_and_the_check_is_watched_and_cancelled_meanwhile(desk):
    with_check(desk, f"test ! -e slow || {{ {GATED.replace('echo begun', 'echo $((6*707))')}; }}")
    sessions_with(desk, "slow", "one", "two")
    async with dashboard(desk.core) as operator:
        await operator.press("3", "*", "A", "enter")  # Ahead of the list's first reading.
        await operator.sees("⇥ 3")
        await operator.until(lambda: operator.app.ui.dialog is None)
        await operator.press("Q")
        await operator.sees("checking 3 together", "4242")
        await operator.press("d")
        await operator.sees("Nothing waits to land")
        assert landed(desk) == {"one", "two"}


async def test_undoing_a_landing_that_was_built_on_offers_a_revert(desk):
    sessions = sessions_with(desk, "work")
    async with dashboard(desk.core) as operator:
        await open_review(operator, sessions)
        await operator.press("A", "m", "enter")
        await operator.until(lambda: operator.app.ui.undoable)
        desk.site.commit(desk.repo, {"mine": "m\n"})
        await operator.press("u")
        await operator.sees("Revert the landing of work?")
        await operator.press("y")
        await operator.until(lambda: operator.app.ui.undoable)
        assert landed(desk) == {"mine"}


async def test_one_key_undoes_a_batch_or_offers_each_once_the_base_has_moved(desk):
    sessions = sessions_with(desk, "one", "two", "three")
    before = desk.state(desk.repo, *sessions)
    async with dashboard(desk.core) as operator:
        await open_review(operator, sessions)
        await operator.press("*", "A", "enter")
        await operator.sees("Landed 3 of 3")
        await operator.press("u")
        await operator.sees("of 3 sessions.")
        assert desk.state(desk.repo, *sessions) == before
        await operator.until(lambda: len(ready(operator)) == 3)
        await operator.press("*", "A", "enter")
        await operator.sees("Landed 3 of 3")
        desk.site.commit(desk.repo, {"mine": "m\n"})
        await operator.press("u")
        await operator.sees("Undid 0 of 3")
        await operator.press("u")
        await operator.sees("Revert the landing of")
