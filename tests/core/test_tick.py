"""One bad session never harms another, and what is over and done with is bounded."""

import shutil
import threading

from tests.support.fleet import keepers
from tests.support.waiting import until
from thurbox.agents.hook import journal_path
from thurbox.model import EventKind
from thurbox.ops.checkouts.checkpoints import latest
from thurbox.ops.keeper_launch import ensure_keeper
from thurbox.ops.prompts import mail, schedules
from thurbox.ops.prompts.queue import close
from thurbox.ops.runtime import background, reactions, tidying
from thurbox.ops.sessions.deletion import delete_session
from thurbox.ops.sessions.digest import digest
from thurbox.ops.state.overview import OverviewLoader
from thurbox.store import history
from thurbox.store.agent_status import update_status
from thurbox.store.database import DAY, db, now
from thurbox.store.events import REACTED_TO, Event, emit
from thurbox.store.mail import Message
from thurbox.store.prompts import Prompt, enqueue
from thurbox.store.sessions import Session
from thurbox.store.tasks import Schedule
from thurbox.tmux.paste import Paste


def test_a_good_session_is_served_among_bad_ones(world, fleet, tick_loop):
    world.configure("settings.toml", "reap_after_secs = 0")
    good, homeless = fleet.ready(worktree=True), fleet.start(worktree=True)
    stuck, odd, astray, doomed = (fleet.command("cat") for _ in range(4))
    shutil.rmtree(fleet.wait_ready(homeless).cwd)
    with open(journal_path(fleet.core.host()), "ab") as journal:
        journal.write(b"\xff\0 noise\n" + f"{odd.id} {odd.launch_id} - done \0 \n".encode())
    Session.update(agent="uninstalled", state="nonsense").where(Session.id == odd.id).execute()
    update_status(odd.id, edge="nonsense", ending="nonsense")
    Session.update(host="retired").where(Session.id == astray.id).execute()
    emit("agent.done", odd.id)
    for session in (odd, astray, homeless):
        enqueue(session.id, "hello")
    Schedule.create(session_id=odd.id, cron="nonsense", scheduled_at=0, command_text="hello")
    with fleet.core.lock(f"session-{stuck.id}").held():
        delete_session(fleet.core, stuck)
        fleet.wait(homeless, "done")
        delete_session(fleet.core, doomed)
        schedules.create_schedule(fleet.core, good, "sh echo mine >notes", after=0)
        until(lambda: (last := latest(good.id)) and last.kind == "turn")
        until(lambda: fleet.session(doomed.id).phase == "trashed")
        assert fleet.session(stuck.id).phase == "deleted"
    until(lambda: fleet.session(stuck.id).phase == "trashed")
    assert OverviewLoader().load().sessions[good.id].state == "done"
    assert len(world.cli("session", "list")) == 4


def test_a_backlog_of_hooks_is_bounded_and_reported_once(core, monkeypatch):
    monkeypatch.setattr(background, "MOST_WAITING", 3)
    heard, done, begun, go_on = [], [], threading.Event(), threading.Event()
    jobs = background.Background(core, heard.append)
    jobs.queue("hooks", "running a hook", lambda: begun.set() or go_on.wait())
    begun.wait()
    for number in range(9):
        jobs.queue("hooks", "running a hook", lambda number=number: done.append(number))
    go_on.set()
    until(lambda: not jobs.busy)
    assert (done, heard) == ([0, 1, 2], ["running a hook: skipped, as 3 are waiting"])


def test_only_the_latest_history_is_kept_and_nothing_unfinished_goes(fleet, monkeypatch):
    monkeypatch.setattr(history, "BOUNDS", [b._replace(rows=2) for b in history.BOUNDS])
    session = fleet.command("cat")
    enqueue(session.id, "queued")
    close(enqueue(session.id, "keyed", key="once"), "confirmed")
    for word in ("unread", "a", "b", "c"):
        close(enqueue(session.id, word), "confirmed")
        mail.send_message(fleet.core, session, "note", word)
    Message.update(read_at=Message.id).where(Message.body != "unread").execute()
    with db.atomic():
        for kind in (EventKind.AGENT_DONE, *[EventKind.PROMPT_QUEUED] * 3):
            emit(kind, session.id)
    stray = fleet.core.lock("deliver-purged")
    stray.path.touch()
    with fleet.core.lock(f"deliver-{session.id}").held():
        tidying.tidy(fleet.core)
    assert list(Prompt.select(Prompt.text).order_by(Prompt.id).scalars()) == [
        *("queued", "keyed", "b", "c")
    ]
    assert list(Message.select(Message.body).scalars()) == ["unread", "b", "c"]
    assert Event.select().count() == 3
    assert [entry.outcome for entry in digest(fleet.core, 0)] == ["finished"]
    assert [path.name for path in stray.path.parent.glob("deliver-*")] == [f"deliver-{session.id}"]


def test_the_trash_expires_for_someone_who_never_opens_the_dashboard(world, fleet):
    delete_session(fleet.core, fleet.command("cat"), force=True)
    Event.update(kind="session.created").execute()
    Event.update(created_at=now() - 15 * DAY).execute()
    Session.update(trashed_at=now() - 15 * DAY).execute()
    ensure_keeper(fleet.core)
    until(lambda: not Session.select().exists() and not keepers(world))


def test_a_prompt_left_in_tmux_goes_with_its_session(fleet):
    gone, other = fleet.command("cat"), fleet.command("cat")
    for session in (gone, other):
        Paste(fleet.site.tmux, session.id, f"prompt-{session.id}-1").load("private")
    delete_session(fleet.core, gone, force=True)
    buffers = fleet.site.tmux.run("list-buffers")
    assert (gone.id in buffers, other.id in buffers) == (False, True)


def test_a_keeper_that_never_came_up_keeps_no_other_from_starting(fleet):
    session = fleet.command("cat")
    until(lambda: not keepers(fleet.world))
    fleet.site.write(str(fleet.core.paths.locks / "keeper-starting"), "_keeper-gone")
    prompt = enqueue(session.id, "hello")
    ensure_keeper(fleet.core)
    fleet.prompt(prompt, status="sent")


def test_no_event_that_has_a_reaction_is_skipped_for_want_of_a_keeper():
    assert {kind for kinds, *_ in reactions._REACTIONS for kind in kinds} == set(REACTED_TO)
