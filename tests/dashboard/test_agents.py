"""The Agents view, and who needs the operator."""

import pytest

from tests.support.operator import dashboard
from tests.support.waiting import until
from thurbox.ops.sessions.running import stop_session
from thurbox.ops.sessions.terminal import capture, press_keys
from thurbox.tmux.windows import target
from thurbox.tui.views.grid import grid_for

LEAVE = "ctrl+\\"


def order(you):
    return [you.app.ui.overview.sessions[id].name for id in you.app.ui.view.order]


def ask(fleet, session):
    press_keys(fleet.core, session, ["ask", "Enter"])
    until(lambda: "Allow this command?" in capture(fleet.core, session)["output"])
    fleet.signal(session.name, "working", "blocked")


async def test_tiles_are_grouped_and_a_question_is_answered_in_its_tile(fleet):
    _, _, _, asker = fleet.start("ready", "done", "busy", "asker")
    fleet.signal("done", "working", "done")
    fleet.signal("busy", "working")
    ask(fleet, asker)
    size = ["display-message", "-p", "-t", target(asker.id), "#{window_width}x#{window_height}"]
    before = fleet.core.tmux().run(*size)
    async with dashboard(fleet.core) as you:
        await you.press("2")
        await you.sees("Needs you 1", "Working 1", "Done 1", "Ready 1", "app · main", "1. Yes")
        assert order(you) == ["asker", "busy", "done", "ready"]
        await you.press(".", "enter", "1")
        await you.sees("allowed")
    assert fleet.input(asker).endswith(b"1")
    assert fleet.core.tmux().run(*size) == before


async def test_a_tile_grows_while_it_is_typed_into(fleet):
    fleet.start("one", "two", "three", "four", state=None)
    async with dashboard(fleet.core, (80, 24)) as you:
        await you.press("2", "G", "enter")
        tile = you.app.ui.view.pane
        await you.until(lambda: tile.area.size == (76, 19))
        await you.sees("1 Sessions", "four", "back to the list")
        await you.press(LEAVE)
        await you.until(lambda: tile.area.size == (36, 7))


async def test_the_tile_under_the_cursor_stays_while_the_others_regroup(fleet):
    one, two, three = fleet.start("one", "two", "three")
    async with dashboard(fleet.core) as you:
        await you.press("2", "l", "enter", "w")
        fleet.signal("three", "working", "blocked")
        await you.until(lambda: order(you) == ["three", "two", "one"])
        fleet.signal("two", "working")
        fleet.signal("one", "working", "blocked")
        await you.sees("Needs you 2")
        assert (order(you), you.selected) == (["three", "two", "one"], "two")
        await you.press("x")
        await you.until(lambda: fleet.input(two) == b"wx")
        await you.press(LEAVE, "h")
        assert (order(you), you.selected) == (["three", "one", "two"], "three")
    assert fleet.input(one) == fleet.input(three) == b""


async def test_the_mouse_moves_between_tiles_and_the_one_under_it_stays(fleet):
    one, two, _ = fleet.start("one", "two", "three")
    async with dashboard(fleet.core, toasts=False) as you:
        await you.press("2")
        tiles = [tile.pane for tile in you.app.ui.view.tiles]
        await you.until(lambda: all(tile.text.strip() for tile in tiles[:3]))
        await you.pilot.click(tiles[0])
        await you.press("a")
        await you.sees("> a")
        await you.pilot.click(tiles[1])
        await you.press("b")
        await you.sees("> b")
        await you.click("three")
        await you.until(lambda: (you.selected, you.is_typing, you.dialog) == ("three", False, None))
        await you.pilot.hover(tiles[0])
        await you.until(lambda: you.app.ui.view._hovered == one.id)
        fleet.signal("two", "working", "blocked")
        await you.sees("Needs you 1")
        assert order(you) == ["one", "two", "three"]
    assert (fleet.input(one), fleet.input(two)) == (b"a", b"b")


async def test_tiles_that_do_not_fit_are_counted_and_scrolled_to(fleet):
    fleet.start(*(f"s{number}" for number in range(7)), state=None)
    async with dashboard(fleet.core, (80, 24)) as you:
        await you.press("2")
        await you.sees("s3", "3 below")
        await you.press("G")
        await you.sees("s6", "4 above")
        await you.press("1")
        assert you.selected == "s6"


@pytest.mark.parametrize("view", ["1", "2", "4"])
async def test_the_dot_goes_to_whoever_has_waited_longest_from_any_view(fleet, view):
    fleet.start("calm", "later", "first", "last")
    for name in ("first", "later", "last"):
        fleet.signal(name, "working", "blocked")
    async with dashboard(fleet.core) as you:
        await you.press("/", *"calm", "enter", view)
        visited = []
        for _ in range(4):
            await you.press(".", "?", "escape")
            visited.append(you.selected)
        assert visited == ["first", "later", "last", "first"]


async def test_after_a_reboot_one_key_brings_back_all_that_ran(fleet):
    one, two, parked = fleet.start("one", "two", "parked")
    stop_session(fleet.core, parked)
    fleet.core.tmux().run("kill-server")
    async with dashboard(fleet.core) as you:
        await you.sees("2 sessions stopped when the machine or tmux did", "R resume all")
        await you.press("R")
        await you.until(lambda: fleet.launches(one) == 2)
        fleet.signal("one", "idle")
        await you.until(lambda: fleet.launches(two) == 2)
        await you.stops_seeing("resume all")
    assert fleet.launches(parked) == 1


async def test_toasts_that_were_taken_down_leave_no_widgets_behind(fleet):
    async with dashboard(fleet.core) as you:
        for number in range(6):
            you.app.toast(f"news {number}", about="one thing")
            await you.sees(f"news {number}")
            await you.until(lambda: len(you.app.main.query("Toast")) == 1)
        await you.until(lambda: len(you.app.main.query("ToastHolder")) <= 2)


async def test_only_the_latest_three_sessions_have_a_toast(fleet):
    fleet.start("watched", *"abcd")
    async with dashboard(fleet.core) as you:
        await you.sees("watched · ready")
        for name in "abcd":
            fleet.signal(name, "working", "blocked")
            await you.until(
                lambda name=name: name in [t.message[0] for t in you.app._notifications]
            )
        assert [toast.message[0] for toast in you.app._notifications] == list("bcd")


async def test_a_toast_has_the_latest_of_every_session_but_the_one_on_screen(fleet):
    fleet.start("watched", "other")
    async with dashboard(fleet.core) as you:
        await you.sees("watched · ready")
        fleet.signal("watched", "working", "blocked")
        fleet.signal("other", "working", "blocked")
        await you.sees("other needs you")
        assert "watched needs you" not in you.screen
        fleet.signal("other", "working", "done")
        await you.sees("other is done")
        assert [toast.message for toast in you.app._notifications] == ["other is done"]
        await you.press("j")
        await you.press()
        assert not you.app._notifications


@pytest.mark.parametrize(
    ("count", "size", "grid"),
    [(1, (250, 67), (1, 1)), (12, (250, 67), (4, 3)), (50, (80, 21), (2, 2)), (3, (20, 2), (1, 1))],
)
def test_the_grid_is_as_coarse_as_the_sessions_allow(count, size, grid):
    assert grid_for(count, *size) == grid


async def test_the_pane_on_screen_is_announced_once_its_operator_has_gone(fleet, monkeypatch):
    monkeypatch.setattr("thurbox.tui.viewing.AWAY_SECONDS", 0)
    fleet.start("one")
    async with dashboard(fleet.core) as you:
        await you.sees("stand-in ready")
        fleet.signal("one", "working", "blocked")
        await you.sees("one needs you")
