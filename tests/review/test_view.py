import pytest

from tests.support.admin import turn_off_admin
from tests.support.operator import dashboard
from tests.support.terminal import Terminal
from tests.support.world import BIN
from thurbox.ops.review.comments import comments_of
from thurbox.ops.sessions.trust import trust_project
from thurbox.tui.review import view

EDIT = "sed -i.bak '2s/2/two/;19s/19/nineteen/' a.txt; rm a.txt.bak; echo new >new.txt"


@pytest.fixture(autouse=True)
def _quiet(world, monkeypatch):
    turn_off_admin(world)
    monkeypatch.setattr(view, "LOOK_SECONDS", 0.01)


async def open_review(operator, session, key="3"):
    """Once the sidebar has counted its lines, since a new count has the files read again."""
    await operator.until(lambda: operator.app.ui.overview.sessions[session.id].added)
    await operator.press(key)


async def test_comments_on_a_range_go_back_as_one_prompt(fleet):
    fleet.site.commit(fleet.repo, {"a.txt": "1\n2\n3\n"})
    session = fleet.ready(name="api", worktree_branch="api")
    fleet.site.write(f"{session.cwd}/a.txt", "1\ntwo\n3\n")
    async with dashboard(fleet.core) as operator:
        await open_review(operator, session)
        await operator.sees("2 + two")
        await operator.press("!")
        await operator.sees("No trusted .thurbox.toml here sets a check")
        await operator.press("enter", "}", "space", "j", "C")
        await operator.sees("Comment on 2 lines", "│  - 2  ", "│  + two  ")
        await operator.press(*"[b]Why?", "enter")
        await operator.sees("┃ [b]Why?", "send 1 comment")
        await operator.press("|", "G", "C", *"Gone", "enter")
        await operator.sees("┃ Gone")
        await operator.press("j", "d")
        await operator.stops_seeing("Gone")
        await operator.press("B", "enter")
        await operator.until(lambda: not comments_of(session.id))
        await operator.stops_seeing("Why?")
    assert fleet.taken(session, 1)[0].endswith("\n\na.txt:2\n> -2\n> +two\n[b]Why?")


async def test_approving_merges_what_is_on_screen_and_nothing_newer(desk):
    session = desk.session()
    desk.sh(session, EDIT)
    before = desk.state(desk.repo)
    async with dashboard(desk.core) as operator:
        await open_review(operator, session)
        await operator.sees("+ nineteen")
        await operator.press("enter")
        desk.sh(session, "echo NEW >new.txt")
        await operator.press("A", "m", "enter")
        await operator.sees("have changed since")
        await operator.sees("+ NEW")
        assert desk.state(desk.repo) == before
        await operator.press("A", "m", "enter")
        await operator.sees("Merged work into main")  # It may be gone before the rest is read.
        await operator.sees("Nothing left", "Merged into main")
        assert desk.sh(desk.repo, "cat new.txt") == "NEW"
        await operator.press("u")
        await operator.sees("Undid the merge")
        await operator.sees("To review", "+ NEW")
        assert desk.state(desk.repo) == before
        await operator.press("D", "y")
        await operator.sees("discarded")
    async with dashboard(desk.core) as operator:
        await operator.press("3")
        await operator.sees("discarded")
        await operator.press("u", "y")
        await operator.sees("Undid the discard")
        await operator.sees("+ NEW")


async def test_a_conflict_and_a_failed_check_are_handed_over_with_one_key(fleet):
    fleet.site.commit(fleet.repo, {".thurbox.toml": 'check = "echo 2 of 9 broke; false"\n'})
    trust_project(fleet.core, fleet.repo)
    session = fleet.ready(name="api", worktree_branch="api")
    fleet.site.write(f"{session.cwd}/README.md", "ours\n")
    fleet.site.commit(fleet.repo, {"README.md": "theirs\n"})
    async with dashboard(fleet.core) as operator:
        await operator.press("3")
        await operator.sees("Check not run")
        await operator.press("!")
        await operator.sees("Check failed", "  2 of 9 broke  ")
        await operator.press("s")
        await operator.sees("Conflicts with its base  README.md")
        await operator.press("F")
        await operator.sees("Handed to api")
        assert "Conflicts with its base" in operator.screen  # Until the agent has dealt with it.
    [text] = fleet.taken(session, 1)
    assert "`git merge main`" in text and text.endswith("2 of 9 broke")


async def test_the_timeline_shows_each_turn_and_reverts(desk):
    session = desk.session()
    desk.turn(session, "echo first >one")
    desk.turn(session, "echo second >two")
    async with dashboard(desk.core) as operator:
        await open_review(operator, session, "H")
        await operator.sees("· checkpoint 5", "+ second")
        assert "before the prompt" not in operator.screen
        await operator.press("j")
        await operator.sees("· checkpoint 3", "+ first")
        assert "+ second" not in operator.screen
        await operator.press("enter", "y")
        await operator.sees("Reverted 1 file")
        await operator.press("escape", "b")
        await operator.sees("· last turn", "+ second")
        await operator.until(lambda: operator.app.ui.view.timeline.subject > 5)
    assert desk.sh(session, "git status -s") == "?? one"


async def test_the_sidebar_marks_real_conflicts_for_as_long_as_they_last(desk):
    def marked():
        sessions = operator.app.ui.overview.sessions.values()
        return {session.name for session in sessions if session.conflicts.sessions}

    sessions = [desk.session(name) for name in ("one", "two", "three")]
    for session, line in zip(sessions, (2, 2, 9), strict=True):
        desk.sh(session, f"sed '{line}s/.*/{session.name}/' a.txt >tmp; mv tmp a.txt")
    async with dashboard(desk.core) as operator:
        await operator.until(lambda: marked() == {"one", "two"} and "≈" in operator.screen)
        await operator.select("two")
        await operator.press("d")
        await operator.until(lambda: not marked())
        await operator.press("u")
        await operator.sees("Restored two")
        await operator.until(lambda: marked() == {"one", "two"})
        await operator.press("3")
        await operator.sees("Conflicts with one  a.txt")


def test_in_a_real_terminal_odd_content_stays_text_at_any_size(desk):
    session = desk.session()
    desk.sh(session, rf"""{EDIT}; printf '\033[2J\tx\342\200\256y\r\n' >"$(printf 'e\033[31m\nf')"
        yes 修复 | head -n 60 | tr -d '\n' >wide.py; printf '\0' >z.bin""")  # fmt: skip
    terminal = Terminal(desk.site.world, [BIN / "thurbox"], size=(80, 24))
    terminal.wait_for("1 Sessions")
    terminal.press("3")
    terminal.wait_for("2 + two", "e�[31m f")
    terminal.press("Enter", "J")
    screen = terminal.wait_for("�[2J    x�y", "修复修复", "No newline at end", "binary")
    assert all(line.endswith(("│", "╮", "╯")) for line in screen.split("\n")[1:23]), screen
    terminal.press("|", "g")
    for size in ((200, 50), (30, 8), (10, 3), (120, 30)):
        terminal.resize(*size)
        terminal.press("G", "PPage", "g")
    terminal.wait_for("2 - 2", "2 + two")
    terminal.press("q")
    terminal.wait_for_exit()
    assert "Traceback" not in terminal.screen()
