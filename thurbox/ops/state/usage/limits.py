"""Waiting out a usage limit: a schedule tells the agent to go on once the limit has reset."""

import re
from collections.abc import Callable

from peewee import ModelSelect

from thurbox.agents.base import Agent
from thurbox.agents.usage import Notes, meter_of
from thurbox.model import State, TurnEnd
from thurbox.ops.state.turns import turns
from thurbox.store.database import db, now
from thurbox.store.prompts import Prompt
from thurbox.store.sessions import Phase, Session
from thurbox.store.tasks import Schedule
from thurbox.store.usage import LimitWait
from thurbox.store.values import get_value, set_value

GO_ON = "The usage limit that stopped your last turn has reset. Carry on from where you stopped."
WENT_ON = "went_on"  # for each account, the session that was last told to, and when
MOST_TRIES = 3
GRACE_MS = 5000
STAGGER_MS = 15_000  # between the sessions of one account
OWN_RETRY_MS = 300_000  # Claude Code goes on about two minutes after the reset.
RETRY_MS = 300_000  # times the tries so far, if the reset that is named has passed already


def record(session: Session, account: str, notes: Notes) -> None:
    """Begin to wait if a session's last turn died of a limit, and stop once it is answered."""
    its = LimitWait.raw("SELECT * FROM limit_wait WHERE session_id = ?", session.id)
    wait = next(iter(its), None)
    if notes.limited_at is None or notes.limited_until is None:
        if wait:
            with db.atomic():
                _call_off(wait)
                wait.delete_instance()
        return
    # The transcript of a fork, or one that was imported, may end in an old refusal.
    is_its_own = notes.limited_at >= session.created_at
    if is_its_own and (wait is None or wait.limited_at != notes.limited_at):
        with db.atomic():
            _begin(session.id, account, notes.limited_at, notes.limited_until)


def follow_waits() -> None:
    """End the waits that a new turn has overtaken, and let one session speak for each account."""
    if not LimitWait.select().exists():
        return
    with db.atomic():
        speakers: dict[tuple[str, str], str] = {}
        for wait in list(LimitWait.select().order_by(LimitWait.limited_at)):
            session = Session.get_by_id(wait.session_id)
            if is_overtaken(wait) or (session.state == State.STOPPED and not session.launch_id):
                _call_off(wait)
                continue
            is_scheduled = _pending_schedule(wait).exists()
            speaker = session.id
            if is_scheduled and session.state == State.FAILED and session.phase == Phase.LIVE:
                speaker = speakers.setdefault((session.agent, wait.account), session.id)
            waits_with = None if speaker == session.id else speaker
            if session.waits_with != waits_with:
                Session.update(waits_with=waits_with).where(Session.id == session.id).execute()


def give_up(session_id: str) -> None:
    """No longer tell a session to go on after the reset, since another has its work."""
    if wait := LimitWait.get_or_none(LimitWait.session_id == session_id):
        _cancel_schedule(wait)
        follow_waits()


def wait_behind(prompt: Prompt) -> LimitWait | None:
    """The wait that ends with this prompt, if it is such a one."""
    schedules = Schedule.select(Schedule.id).where(Schedule.prompt_id == prompt.id)
    its = LimitWait.session_id == prompt.session_id
    wait: LimitWait | None = LimitWait.get_or_none(its, LimitWait.schedule_id.in_(schedules))
    return wait


def may_go_on_by_itself(agent: Agent, session: Session, screen: Callable[[], str]) -> bool:
    """Whether the CLI says that it will continue, and has not yet let its time pass."""
    meter = meter_of(agent.adapter)
    notice = meter and meter.own_retry_notice
    return bool(
        notice
        and now() < (session.limited_until or 0) + OWN_RETRY_MS
        and re.search(notice, screen())
    )


def take_turn(wait: LimitWait) -> bool:
    """Claim the moment to go on, unless another session of the account has only just done so.

    Schedules are planned apart, but after a reboot or a suspend they are all due at once.
    """
    with db.atomic():
        claims = get_value(WENT_ON, {}).items()
        recent = {key: claim for key, claim in claims if abs(now() - claim["at"]) < STAGGER_MS}
        if claim := recent.get(wait.account):
            return bool(claim["by"] == wait.session_id)
        set_value(WENT_ON, recent | {wait.account: {"by": wait.session_id, "at": now()}})
    return True


def is_overtaken(wait: LimitWait) -> bool:
    """Whether a turn has begun since the one that was refused."""
    return turns(wait.session_id).started != wait.turn


def _begin(session_id: str, account: str, limited_at: int, until: int) -> None:
    session = Session.get_or_none(Session.id == session_id, Session.phase == Phase.LIVE)
    counted = turns(session_id)
    if not session or counted.started > counted.ended or counted.last_end != TurnEnd.FAILED:
        return  # If its end has yet to be reported, that brings another count.
    tries = 0
    if last := LimitWait.get_or_none(LimitWait.session_id == session_id):
        if last.limited_at == limited_at:
            return
        told = Schedule.select().where(Schedule.id == last.schedule_id)
        tries = last.tries + told.where(Schedule.status == "executed").count()
        _call_off(last)
    schedule_id = None
    if tries < MOST_TRIES:
        earliest = max(until + GRACE_MS, now() + tries * RETRY_MS)
        when = _free_moment(account, earliest)
        schedule_id = Schedule.create(
            session_id=session_id, command_text=GO_ON, scheduled_at=when
        ).id
    facts = {"account": account, "limited_at": limited_at, "turn": counted.started}
    facts |= {"tries": tries, "schedule_id": schedule_id}
    LimitWait.insert(session_id=session_id, **facts).on_conflict_replace().execute()
    Session.update(limited_until=until).where(Session.id == session_id).execute()


def _free_moment(account: str, earliest: int) -> int:
    """The first time from `earliest` on that is clear of when the account's others go on."""
    others = LimitWait.select(LimitWait.schedule_id).where(LimitWait.account == account)
    planned = Schedule.select(Schedule.scheduled_at).where(
        Schedule.id.in_(others), Schedule.status == "pending"
    )
    for taken in sorted(planned.scalars()):
        if abs(taken - earliest) < STAGGER_MS:
            earliest = taken + STAGGER_MS
    return earliest


def _pending_schedule(wait: LimitWait) -> "ModelSelect[Schedule]":
    return Schedule.select().where(Schedule.id == wait.schedule_id, Schedule.status == "pending")


def _cancel_schedule(wait: LimitWait) -> None:
    Schedule.update(status="cancelled").where(
        Schedule.id == wait.schedule_id, Schedule.status == "pending"
    ).execute()


def _call_off(wait: LimitWait) -> None:
    _cancel_schedule(wait)
    Session.update(limited_until=None, waits_with=None).where(
        Session.id == wait.session_id, Session.limited_until.is_null(False)
    ).execute()
