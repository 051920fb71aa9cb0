"""Each on a phone's screen, with plain keys."""

import pytest

from tests.support.fleet import no_keeper
from tests.support.operator import dashboard
from thurbox.model import EventKind
from thurbox.ops.state.absence import left_at, note_leaving
from thurbox.store.database import now
from thurbox.store.events import emit
from thurbox.store.sessions import Phase, Session
from thurbox.tmux.view import Watch

PHONE = (50, 20)


@pytest.fixture
def only_the_dashboard_ticks(core):
    with no_keeper(core):
        yield


async def test_a_hit_opens_the_conversation_at_its_place_and_then_the_session(core, talker):
    talker("first")
    long = "\n".join([*["padding"] * 60, "the [bold]walrus is here", *["filler"] * 60])
    talker("second").say(*(f"earlier {n}" for n in range(30)), long, "later")
    async with dashboard(core, PHONE) as you:
        await you.press("/", *"WALRUS")
        await you.sees("Press Enter to search")
        await you.press("enter")
        await you.sees("1 hit", "second", "[bold]walrus is here")
        await you.press("enter")
        await you.sees("padding", "the [bold]walrus is here", "filler", "go there")
        await you.until(lambda: "1 hit" not in you.screen)
        await you.press("enter")
        await you.until(lambda: you.dialog is None and you.selected == "second")


async def test_a_hit_in_the_trash_offers_to_restore(core, talker):
    gone = talker("gone").session
    Session.update(phase=Phase.TRASHED, deleted_at=1).where(Session.id == gone.id).execute()
    async with dashboard(core, PHONE) as you:
        await you.press("\\", *"gon", "enter")
        await you.sees("Restore gone?")


async def test_a_return_shows_what_happened_and_leads_to_its_session(core, talker):
    talker("quiet")
    done = talker("api").session
    Session.update(last_reply="The tests pass.").where(Session.id == done.id).execute()
    note_leaving(now() - 3_600_000)
    emit(EventKind.AGENT_DONE, done.id, name="api")
    opened = now()
    async with dashboard(core, PHONE) as you:
        await you.sees("While you were away", "1 finished", "api finished", "The tests pass.")
        await you.press("enter")
        await you.until(lambda: you.dialog is None and you.selected == "api")
        await you.sees("The tests pass.", "stopped <1m")

        # A key that ends an absence may be the first of several, so no dialog takes the next.
        you.app.viewing._last_used_at -= 3_600_000
        await you.press("k")
        await you.sees("While you were away: 1 finished.")
        assert you.dialog is None
        await you.press("E")
        await you.sees("api finished")
    assert left_at() >= opened


async def test_a_toast_is_one_line_and_a_snooze_puts_it_off(fleet, only_the_dashboard_ticks):
    fleet.ready(name="first")
    session = fleet.ready(name="a-session-with-a-name-so-long-that-its-toast-would-wrap")
    async with dashboard(fleet.core, PHONE) as you:
        await you.select("first")
        fleet.world.cli("session", "signal", "--session", session.id, "--state", "blocked")
        toast = await you.until(lambda: next((t for t in you.app.query("Toast") if t.size), None))
        assert toast.size.height == 1
        await you.press("j", "Z", "enter")
        await you.sees("z a-session")
        assert you.app.ui.overview.waiting() == []
        await you.press("Z")
        await you.until(lambda: you.app.ui.overview.waiting())


async def test_shrinking_to_a_phone_never_squeezes_the_agent_beside_the_list(fleet, monkeypatch):
    asked, resize = [], Watch.resize
    monkeypatch.setattr(Watch, "resize", lambda w, size: (asked.append(size), resize(w, size)))
    fleet.shell()
    async with dashboard(fleet.core) as you:
        await you.until(lambda: any(asked))
        await you.press("E")
        await you.resize(*PHONE)
        await you.press("escape")
        await you.until(lambda: you.app.main.has_class("-tiny") and you.dialog is None)
        await you.press("enter")
        await you.until(lambda: asked[-1] and asked[-1][0] < PHONE[0])
    assert min(size[0] for size in asked if size) > 40
