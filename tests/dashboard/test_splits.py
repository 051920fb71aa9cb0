"""Splits, in the dashboard, over real windows."""

from tests.pane.programs import size
from tests.support.driver import Driver
from tests.support.operator import dashboard
from thurbox.ops.refs import find_session
from thurbox.ops.sessions.deletion import delete_session
from thurbox.ops.state.attention import viewing_lock
from thurbox.tmux.windows import service_key, shell_key

LEAVE = "ctrl+\\"
SCREEN = (140, 40)
WHOLE = (96, 36)  # inside the frame of an undivided pane


async def sizes_become(you, site, wanted):
    """Wait until tmux has given these windows these sizes."""
    await you.until(lambda: {key: size(site, key) for key in wanted} == wanted)


def is_looked_at(fleet, session):
    """Whether its notices are kept back."""
    with viewing_lock(fleet.core, session.id).held(wait=False) as is_free:
        return not is_free


async def test_a_split_is_made_typed_in_resized_zoomed_kept_and_closed(fleet):
    one, two, three = fleet.start("one", "two", "three")
    site = fleet.world.local
    async with dashboard(fleet.core, SCREEN) as you:
        await you.select("one")
        await you.sees("| split")
        await you.press("|", *"two", "enter")
        await you.sees("─ ○ one · ready", "─ ○ two · ready", "one ◫", "two ◫", "Tab next pane")
        await sizes_become(you, site, {one.id: (47, 36), two.id: (47, 36)})
        assert is_looked_at(fleet, one)

        await you.press("enter", *"to two", "f8", *"to one")
        await you.until(lambda: (fleet.input(one), fleet.input(two)) == (b"to one", b"to two"))
        await you.click("to two")
        await you.press("!", LEAVE, ">", ">", "_", *"three", "enter", ")")
        await you.until(lambda: fleet.input(two) == b"to two!")
        arranged = {one.id: (37, 36), two.id: (57, 15), three.id: (57, 19)}
        await sizes_become(you, site, arranged)

        await you.press("%")
        await you.sees("three · ready · 3 of 3")
        await sizes_become(you, site, {**arranged, three.id: WHOLE})
        assert not is_looked_at(fleet, one)
        await you.press("tab")
        await you.sees("one · ready · 1 of 3")
        await you.press("%")
        await sizes_become(you, site, arranged)

    async with dashboard(fleet.core, SCREEN) as you:
        await you.sees("─ ○ one", "─ ○ two", "─ ○ three", "to one", "to two!")
        await sizes_become(you, site, arranged)
        await you.select("two")
        await you.press("ctrl+w")
        await sizes_become(you, site, {one.id: (37, 36), two.id: WHOLE, three.id: (57, 36)})
        await you.press("ctrl+w", "ctrl+w")
        await you.sees("There is no split here")
        await sizes_become(you, site, dict.fromkeys(arranged, WHOLE))
        await you.press("enter", "f8")
        await you.until(lambda: fleet.input(three) == b"\x1b[19~")
    assert [fleet.launches(session) for session in (one, two, three)] == [1, 1, 1]


async def test_marked_sessions_are_tiled_and_the_others_are_still_shown_alone(fleet):
    *four, fifth = fleet.start("a1", "a2", "a3", "a4", "b5")
    site, quarters = fleet.world.local, {session.id: (47, 17) for session in four}
    async with dashboard(fleet.core, SCREEN) as you:
        await you.press("*", "|")
        await you.sees("A split holds 4 panes at most")
        await you.press("escape")
        for session in four:
            await you.select(session.name)
            await you.press("space")
        await you.press("|")
        await sizes_become(you, site, quarters)
        await you.press("t")
        await you.sees("A split holds 4 panes at most")
        await you.press(*"<" * 9)
        await you.sees("A pane would be too small")
        await you.press(*">" * 5)

        await you.select("b5")
        await you.stops_seeing("─ ○ a1")
        await sizes_become(you, site, {**quarters, fifth.id: WHOLE})

        # A pane whose session the filter hides still takes its own keys.
        await you.press("/", *"a1", "enter", "enter", "f8", "x")
        await you.until(lambda: fleet.input(four[1]) == b"x")

        await you.resize(70, 12)
        await you.sees("a2 · ready · 2 of 4")
        await you.resize(*SCREEN)
        await sizes_become(you, site, quarters)
        assert you.is_typing
    assert [fleet.input(session) for session in four] == [b"", b"x", b"", b""]


async def test_keys_stay_with_their_session_when_the_panes_around_it_go(fleet):
    one, two, three = fleet.start("one", "two", "three")
    async with dashboard(fleet.core, SCREEN) as you:
        await you.press("*", "|", "tab", "d")
        await you.sees("Deleted two")
        await you.press("u")
        await you.sees("Restored two", "─ ○ one", " two · ", "─ ○ three")

        await you.select("three")
        await you.press("enter", "a")
        delete_session(fleet.core, find_session("three"))
        await you.sees("three is gone")
        await you.press("b", "ctrl+\\")
        await you.select("one")
        await you.press("enter", "c")
        delete_session(fleet.core, find_session("two"))
        await sizes_become(you, fleet.world.local, {one.id: WHOLE})
        await you.press("d")
        await you.until(lambda: fleet.input(one) == b"cd")
    assert (fleet.input(two), fleet.input(three)) == (b"", b"a")


async def test_a_shell_and_a_log_of_a_session_on_any_host_share_a_split_with_a_local_one(
    site, fleet
):
    service = '[[services]]\nname = "web"\nrun = "echo serving; read line; echo got $line; cat"'
    repo = site.repo("site")
    site.commit(repo, {".thurbox.toml": service})
    fleet.world.cli("project", "trust", repo, "--host", site.name)
    near = fleet.start("near")
    far = Driver(site, "shell", repo).start(name="far", worktree_branch="far")
    shell, log = shell_key(far.id), service_key(far.id, "web")
    async with dashboard(fleet.core, SCREEN) as you:
        await you.select("near")
        await you.press("|", *"far", "enter", "_", *"log of", "enter")
        await you.sees("Not running. Press & to start it.", "Enter type in log")
        await you.press("&")
        await you.sees("serving")
        await you.press("enter", *"it", "enter", LEAVE, "t", *"echo $((6 * 111))", "enter")
        await you.sees("got it", "666", "stand-in ready")
        await sizes_become(you, site, {far.id: (47, 11), log: (47, 10), shell: (47, 11)})
        await sizes_become(you, fleet.world.local, {near.id: (47, 36)})

        # A lost connection is not the end of the shell.
        await you.press(LEAVE)
        view = you.app.screens.connect(site.name)
        lost = view.control
        lost.close()
        await you.until(lambda: view.capturer and view.control is not lost)
        await you.press("enter", *"echo $((7 * 111))", "enter")
        await you.sees("777")
        await you.press(*"exit", "enter")
        await sizes_become(you, site, {far.id: (47, 17), log: (47, 17)})
        assert not you.is_typing
        await you.press("ctrl+w")
        await you.stops_seeing("got it")
        assert you.selected == "near"
        await sizes_become(you, site, {far.id: WHOLE})
