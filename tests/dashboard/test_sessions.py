"""Working with sessions in the Sessions view."""

from pathlib import Path

from rich.cells import cell_len

from tests.support.operator import dashboard
from thurbox.config.keys import ACTIONS
from thurbox.errors import ThurboxError
from thurbox.ops.refs import find_session, live_sessions, reloaded
from thurbox.ops.sessions.deletion import delete_session
from thurbox.ops.sessions.naming import rename_session
from thurbox.ops.sessions.ordering import mark_used

LEAVE = "ctrl+\\"


async def test_it_opens_on_the_list_with_the_last_used_session_showing(fleet):
    _, second, _ = fleet.start("one", "two", "three")
    mark_used(second.id)
    marked_at = reloaded(second).last_used_at
    async with dashboard(fleet.core) as you:
        await you.sees("○ two · ready", "stand-in ready")
        assert not you.is_typing
        # A thread records this look, and must not do so after the next one.
        await you.until(lambda: reloaded(second).last_used_at > marked_at)
        await you.press("j")
    async with dashboard(fleet.core) as you:
        assert you.selected == "three"


async def test_keys_typed_right_after_enter_all_go_to_the_agent(fleet):
    session = fleet.start("one")
    async with dashboard(fleet.core) as you:
        await you.sees("stand-in ready")
        await you.press("enter", *"dq2n", "enter")
        await you.sees("reply: dq2n", "back to the list")
        await you.press(LEAVE, "2")
        await you.sees("Ready 1")
    assert fleet.turns(session) == ["dq2n"]
    assert len(live_sessions()) == 1


async def test_keys_for_a_session_deleted_elsewhere_reach_nobody(fleet):
    doomed, other = fleet.start("doomed", "other")
    async with dashboard(fleet.core) as you:
        await you.press("enter")
        delete_session(fleet.core, doomed)
        await you.sees("doomed is gone")
        await you.press(*"dy", "escape", *"dy", "enter")
        await you.press(LEAVE)
        await you.stops_seeing("doomed is gone")
        assert (you.listed, you.is_typing) == (["other"], False)
    assert fleet.input(other) == b""


async def test_only_y_deletes_a_working_session_and_undo_brings_it_back(fleet):
    fleet.start("busy", state="working")
    async with dashboard(fleet.core) as you:
        for refusal in ("enter", "d", "Y", "space", "escape"):
            await you.press("d")
            await you.sees("Delete busy?", "It is working")
            await you.press(refusal)
            assert (you.dialog, you.listed) == (None, ["busy"])
        await you.press("d", "y")
        await you.sees("Deleted busy", "1 in trash", "Press n to start")
        await you.press("u")
        await you.sees("Restored busy")
        assert you.selected == "busy"


async def test_a_session_at_rest_goes_at_once_except_by_control_keys(fleet):
    fleet.start("one", "two")
    async with dashboard(fleet.core) as you:
        for key in ("ctrl+c", "ctrl+d"):
            await you.press(key)
            await you.sees("Delete one?")
            await you.press(key)
        assert you.listed == ["one", "two"]
        await you.press("d", "u")
        await you.sees("Restored one")


async def test_marked_sessions_are_deleted_and_restored_together(fleet):
    fleet.start("one", "two", "three")
    async with dashboard(fleet.core) as you:
        await you.press("space", "j", "j", "space", "d")
        await you.sees("Delete 2 sessions?", "one, three")
        await you.press("y")
        await you.until(lambda: you.listed == ["two"])
        await you.press("ctrl+z")
        await you.until(lambda: you.listed == ["one", "two", "three"])


async def test_stop_then_enter_resumes_and_restart_asks_while_it_works(fleet):
    session = fleet.start("one")
    async with dashboard(fleet.core) as you:
        await you.press("x")
        await you.sees("Stopped. Press Enter to resume.")
        assert "resume all" not in you.screen
        await you.press("enter")
        await you.sees("stand-in ready")
        fleet.signal("one", "working")
        await you.press("r")
        await you.sees("Restart one?")
        await you.press("y")
        await you.until(lambda: fleet.launches(session) == 3)


async def test_a_refused_name_is_explained_and_kept_for_correcting(fleet):
    fleet.start("one", "two")
    async with dashboard(fleet.core) as you:
        await you.press("e", "ctrl+u", *"twx", "backspace", "o", "enter")
        await you.sees("A session named 'two' already exists")
        await you.press(*"[b]", "enter")
        await you.sees("two[b] · ready")


async def test_workers_hang_under_their_lead_and_move_with_it(fleet):
    fleet.start("lead", "solo", state=None)
    fleet.start("w1", "w2", parent="lead", state=None)
    fleet.start("sub", parent="w1", state=None)
    async with dashboard(fleet.core) as you:
        await you.sees("├ ◌ w1", "│ └ ◌ sub", "└ ◌ w2")
        await you.press("J")
        assert (you.listed, you.selected) == (["solo", "lead", "w1", "sub", "w2"], "lead")
        await you.press("j", "J")
        assert you.listed == ["solo", "lead", "w2", "w1", "sub"]


async def test_the_filter_narrows_at_each_key_and_escape_clears_it(fleet):
    fleet.start("api", "api-2", "web", state=None)
    async with dashboard(fleet.core) as you:
        await you.press("/", *"API", "down", "enter")
        await you.sees("/API")
        assert (you.selected, "web" in you.screen) == ("api-2", False)
        await you.press("/", "z")
        await you.sees("No session matches")
        await you.press("escape")
        await you.sees("web")


async def test_odd_names_show_as_typed_with_the_borders_aligned(fleet):
    names = [
        "a.b",
        "a_b",
        "a:b",
        "api",
        "api-2",
        "fix 🐛 [x]",
        "#{pid}",
        "修复登录",
        "[red]$x[",
    ]
    sessions = fleet.start(*names, repo_path=fleet.world.local.repo("my repo.v2"), state=None)
    for session in sessions:
        fleet.wait_for_prompt(session)
    async with dashboard(fleet.core, (100, 30)) as you:
        await you.sees("my repo.v2", *names)
        for number, name in enumerate(names):
            await you.sees(f"◌ {name} · starting", "stand-in ready")
            assert {cell_len(line[: line.index("││")]) for line in you.lines[2:-2]} == {29}
            assert {cell_len(line) for line in you.lines} == {100}
            await you.press("enter", str(number), "enter", LEAVE, "j")
        for number, session in enumerate(sessions):
            await you.until(lambda: fleet.turns(session) == [str(number)])  # noqa: B023
        await you.select("api")
        await you.press("d", "y")
        await you.until(lambda: you.listed == [name for name in names if name != "api"])


async def test_branch_lines_changed_and_details_follow_the_worktree(fleet):
    session = fleet.start("one", worktree_branch="topic")
    async with dashboard(fleet.core) as you:
        Path(session.cwd, "README.md").write_text("a\nb\nc\n")
        fleet.signal("one", "working", "done")
        await you.sees("standin · topic", "+3 -1")
        await you.press("i")
        await you.sees("Details", "Base     main", "Repo     ~/app")
        rename_session(fleet.core, session, "renamed")
        await you.sees("Name     renamed")


async def test_a_finished_turn_is_done_until_it_has_been_looked_at(fleet):
    fleet.start("one", "two")
    async with dashboard(fleet.core) as you:
        fleet.signal("two", "working", "done")
        await you.sees("1 done")
        assert not find_session("two").seen
        await you.press("j")
        await you.sees("2 ready")


async def test_the_shell_opens_beside_the_agent_in_its_folder(fleet):
    session = fleet.start("one")
    async with dashboard(fleet.core) as you:
        await you.press("t", *"echo in:${PWD##*/}", "enter")
        await you.sees("Shell", "in:app", "stand-in ready")
        await you.press(LEAVE, "t")
        await you.stops_seeing("in:app")
    assert fleet.input(session) == b""


async def test_leaving_the_shell_closes_it_and_gives_the_keyboard_back(fleet):
    fleet.start("one")
    async with dashboard(fleet.core) as you:
        for number in (1, 2):
            await you.press("t", *f"echo $(({number} * 111))", "enter")
            await you.sees(str(number * 111))
            await you.press(*"exit", "enter")
            await you.stops_seeing("Shell")
            assert not you.is_typing


async def test_stopping_asks_first_if_the_shell_is_busy(fleet, monkeypatch):
    monkeypatch.setattr("thurbox.hosts.jobs._START_UP_SECONDS", -1)
    fleet.start("one")
    async with dashboard(fleet.core) as you:
        await you.press("t", *"sh -c 'echo $((6 * 111)); exec cat'", "enter")
        await you.sees("666")
        await you.press(LEAVE, "x")
        await you.sees("Something is running in its shell")
        await you.press("y")
        await you.stops_seeing("Shell")


async def test_keys_typed_for_a_shell_that_cannot_open_are_dropped(fleet, monkeypatch):
    def refuse(*_):
        raise ThurboxError("no shell today")

    monkeypatch.setattr("thurbox.tui.commands.split.open_shell", refuse)
    fleet.start("one")
    async with dashboard(fleet.core) as you:
        await you.press("t", *"du -sh", "enter")
        await you.sees("no shell today")
        assert (you.listed, you.dialog, you.is_typing) == (["one"], None, False)


async def test_search_opens_the_scrollback_and_closing_it_returns_to_the_list(fleet):
    session = fleet.start("one")
    async with dashboard(fleet.core) as you:
        await you.sees("stand-in ready")
        await you.press("ctrl+f", *"ready")
        await you.sees("Search: ready")
        await you.press("enter", "q")
        assert not you.is_typing
    assert fleet.input(session) == b""


async def test_zoom_gives_the_pane_the_whole_width_and_the_keys_still_work(fleet):
    fleet.start("one", "two")
    async with dashboard(fleet.core) as you:
        await you.press("z", "j")
        await you.until(lambda: you.lines[1].startswith("╭─ ○ two · ready"))
        await you.click("show the list")
        await you.sees("▾ app")


async def test_the_mouse_selects_focuses_and_presses_the_keys_shown(fleet):
    fleet.start("one", "two")
    async with dashboard(fleet.core) as you:
        await you.click("two")
        await you.sees("two · ready")
        await you.click("stand-in ready")
        await you.until(lambda: you.is_typing)
        await you.click("one")
        await you.until(lambda: (you.selected, you.is_typing) == ("one", False))
        await you.click("Tasks")
        await you.sees("No tasks yet")
        await you.click("help")
        await you.sees("Show the Agents view")


async def test_admin_is_pinned_first_but_never_takes_the_selection(fleet):
    async with dashboard(fleet.core, admin=True) as you:
        await you.sees("⚙ Admin", "Press n to start a session")
        await you.until(lambda: you.listed == ["Admin"])
        assert you.selected is None
        await you.press("j", "ctrl+d")
        await you.sees("Admin is built in")
        assert (you.selected, you.dialog) == ("Admin", None)
        await you.press("n", "enter", "enter")
        await you.until(lambda: you.selected not in ("Admin", None))
        assert you.listed[0] == "Admin"


async def test_every_action_copes_with_nothing_selected_and_no_room(fleet):
    leave_the_dashboard = {"quit", "settings", "define_agents", "define_hosts"}
    async with dashboard(fleet.core, (20, 5)) as you:
        for action in sorted(ACTIONS.keys() - leave_the_dashboard):
            you.app.ui.perform(action)
            await you.press()
            await you.press("escape")
            assert you.dialog is None, action
        fleet.start("one")
        await you.press("1")
        await you.until(lambda: you.selected == "one")
        await you.sees("one")
        await you.press("enter", "x", "enter")
        await you.sees("reply: x")
