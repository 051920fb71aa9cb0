"""The pane in a headless app."""

import threading

from tests.pane.app import PaneApp
from tests.pane.programs import record, run, size
from tests.support.waiting import eventually
from thurbox.store.values import get_value
from thurbox.tmux.windows import SIZE_KEY


def linked(site):
    return site.tmux.run("list-windows", "-a", "-f", "#{window_linked}").count("_view")


async def test_a_hidden_pane_watches_and_resizes_nothing(core, local):
    run(local, "echo one", key="w")
    run(local, "echo two", key="other")
    born = size(local, "other")
    app = PaneApp(core, "local", "w")
    async with app.run_test(size=(52, 22)):
        await eventually(lambda: "one" in app.pane.text and size(local) == (50, 20))
        await eventually(lambda: get_value(SIZE_KEY) == [50, 20])
        app.pane.display = False
        await eventually(lambda: linked(local) == 0)
        app.pane.show("local", "other")
        assert size(local, "other") == born
        app.pane.display = True
        await eventually(lambda: "two" in app.pane.text and size(local, "other") == (50, 20))
        assert linked(local) == 1


async def test_typing_is_noted_but_keys_in_scrollback_go_nowhere(core, local, monkeypatch):
    noted = []
    monkeypatch.setattr(
        "thurbox.ops.sessions.screens.note_typing", lambda _, key: noted.append(key)
    )
    received = record(local)
    app = PaneApp(core, "local", "w")
    async with app.run_test() as pilot:
        await eventually(lambda: "ready" in app.pane.text)
        await pilot.press("f12", "k", "g", "x", "q")
        await eventually(lambda: not app.pane.browsing)
        assert noted == []
        await pilot.press("a", "up", "ctrl+c", "enter")
        await eventually(lambda: received() == b"a\x1b[A\x03\r", explain=received)
        await eventually(lambda: set(noted) == {"w"})


async def test_the_wait_for_a_slow_conversation_is_explained_and_can_be_left(core, local):
    run(local, r"printf '\033[?1049hready'")
    app, answered = PaneApp(core, "local", "w"), threading.Event()
    app.screens.off_screen = lambda _: answered.wait() and []
    async with app.run_test() as pilot:
        try:
            await eventually(lambda: "ready" in app.pane.text)
            app.pane.browse()
            await eventually(lambda: "Reading the conversation" in app.pane.text)
            await pilot.press("q")
            await eventually(lambda: not app.pane.browsing and "Reading" not in app.pane.text)
        finally:
            answered.set()
