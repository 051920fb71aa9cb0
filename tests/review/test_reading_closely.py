"""The Review view's keys for reading a diff closely, and what it says before an approval."""

import pytest

from tests.support.admin import turn_off_admin
from tests.support.operator import dashboard
from tests.support.terminal import Terminal
from tests.support.world import BIN
from thurbox.ops.checkouts import changes
from thurbox.ops.review import sheet
from thurbox.ops.review.approval import approve
from thurbox.ops.review.undo import undo
from thurbox.ops.sessions.trust import trust_project
from thurbox.ops.setup.editor import set_editor

EDIT = "sed '2s/2/two/;19s/19/nineteen/' a.txt >tmp; mv tmp a.txt; echo Nine >new.txt"


@pytest.fixture(autouse=True)
def _quiet(world):
    turn_off_admin(world)


async def test_search_widen_drop_a_hunk_and_mark_as_read(desk):
    session = desk.session()
    desk.sh(session, EDIT)
    async with dashboard(desk.core, (120, 50)) as you:
        await you.until(lambda: you.app.ui.overview.sessions[session.id].added)
        await you.press("3")
        await you.sees("+ nineteen")
        await you.press("enter", "/", *"nine", "enter")
        await you.sees("/nine: 2 lines · a.txt")
        await you.press("n")
        await you.sees("/nine: 2 lines · new.txt")
        await you.press("n", "escape", "+")
        await you.sees(" 10   10")
        await you.press("d")
        await you.sees("Dropped a hunk of a.txt")
        await you.stops_seeing("+ nineteen")
        assert desk.sh(session, "sed -n '2p;19p' a.txt") == "two\n19"
        await you.press("V")
        await you.sees("✓ a.txt", "1 read", "new.txt · 2/2")
        await you.press("u")
        await you.sees("M a.txt")
        await you.stops_seeing("1 read")


async def test_rows_warn_and_the_base_is_pushed_with_one_key(desk, monkeypatch):
    monkeypatch.setattr(sheet, "closing_message", lambda *_: "[b]Done.\n" + "More.\n" * 9 + "End.")
    theirs = desk.with_remote()
    landed, session = desk.session("landed"), desk.session("late")
    desk.sh(landed, "echo one >b.txt")
    desk.sh(session, "echo two >b.txt; echo >uv.lock")
    approve(desk.core, landed, "merge", "One")
    async with dashboard(desk.core, (120, 40)) as you:
        await you.select("late")
        await you.until(lambda: "≠" in you.screen)
        await you.press("3")
        await you.sees("≠ main", "⚑ lock", "Conflicts with main  b.txt", "┃ [b]Done.")
        await you.sees("Changes a lock file  uv.lock", "main is 1 commit ahead of origin")
        await you.press("W")
        await you.sees("End.")
        await you.press("escape", "^")
        await you.stops_seeing("ahead of origin")
        assert desk.sh(theirs, "git pull -q origin main; cat b.txt") == "one"
        await you.press("1", "*", "d")
        await you.sees("Work that has not landed: late (uncommitted files).")


async def test_two_merges_that_are_undone_show_with_no_budget_left(desk, monkeypatch):
    monkeypatch.setattr(changes, "BURST_SECONDS", 0)
    sessions = [desk.session(name) for name in ("one", "two", "three")]
    for session in sessions:
        desk.sh(session, f"echo 1 >{session.name}")
    for session in sessions[:2]:
        approve(desk.core, session, "squash", "Add")
    async with dashboard(desk.core) as you:
        await you.select("three")
        await you.press("3")
        await you.until(lambda: you.screen.count("squashed") == 2)
        for session in sessions[1::-1]:
            undo(desk.core, session)
        await you.stops_seeing("squashed")
        await you.until(lambda: all(s.added == 1 for s in you.app.ui.overview.sessions.values()))


def test_an_edit_at_the_cursors_line_shows_at_once_and_outdates_the_check(desk):
    desk.site.commit(desk.repo, {".thurbox.toml": 'check = "true"\n'})
    trust_project(desk.core, desk.repo)
    session, script = desk.session(), f"{desk.site.home}/edit"
    desk.sh(session, EDIT)
    # It keeps the counts the same, so only the editor's end can tell.
    desk.site.write(script, 'sed "${1#+}s/.*/edited/" "$2" >tmp; mv tmp "$2"\n')
    set_editor(desk.core, f"sh {script}")
    terminal = Terminal(desk.site.world, [BIN / "thurbox"], size=(100, 40))
    terminal.wait_for("1 Sessions")
    terminal.press("3")
    terminal.wait_for("19 + nineteen")
    terminal.press("!")
    terminal.wait_for("Check passed", "✓ check")
    terminal.press("}", "}", "o")
    terminal.wait_for("19 + edited", "Check not run", "○ check")
    terminal.press("q")
    terminal.wait_for_exit()
