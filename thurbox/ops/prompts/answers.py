"""Answering an agent's dialog. A key is pressed only in the very dialog that was shown."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from thurbox.agents.dialogs import Dialog, Kind, Meaning, Option, reader_for
from thurbox.errors import NotFound, ThurboxError, UsageError
from thurbox.model import State
from thurbox.ops.agents import agent_of, place_of
from thurbox.ops.core import Core
from thurbox.ops.prompts import images, sending
from thurbox.ops.prompts.queue import check_text
from thurbox.ops.refs import find_session
from thurbox.ops.state.observe import capture_screens
from thurbox.ops.state.questions import (
    REDRAW_MS,
    SETTLE_MS,
    Replacement,
    dialog_of,
    fingerprint,
    open_questions,
    store_question,
)
from thurbox.ops.state.refresh import observer_lock, refresh, refresh_host
from thurbox.store.agent_status import update_status
from thurbox.store.database import db, now
from thurbox.store.questions import Question
from thurbox.store.sessions import Phase, Session
from thurbox.tmux.keypresses import send_keys

ALLOW, DENY = "allow", "deny"
DEAF_MS = 1000  # The CLIs ignore keys for a moment after a dialog opens.
_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 0.2


class Stale(ThurboxError):
    """The dialog has gone or changed since it was shown."""

    def __init__(self, question_id: int) -> None:
        super().__init__(f"question {question_id} has gone or changed, so it was not answered")


def current_questions(core: Core) -> list[Question]:
    """Look afresh. A dialog that has only just opened is waited for until it can be read."""
    asking = Question.select(Question.session_id)
    unread = Session.select().where(
        Session.phase == Phase.LIVE,
        Session.state == State.BLOCKED,
        Session.state_since > now() - 2 * SETTLE_MS,
        Session.id.not_in(asking),
    )
    for _ in _looks(2 * SETTLE_MS):
        refresh(core)
        if not unread.exists():
            break
    return open_questions()


def question_object(question: Question) -> dict[str, Any]:
    dialog = dialog_of(question)
    name = Session.select(Session.name).where(Session.id == question.session_id).scalar()
    return {
        "id": question.id,
        "session_id": question.session_id,
        "session_name": name,
        "kind": dialog.kind,
        "tool": dialog.tool,
        "text": dialog.text,
        "options": [option.label for option in dialog.options],
        "group": question.group,
        "summary": question.summary,
        "reason": dialog.reason or None,
        "notes": list(dialog.notes),
        "whole": dialog.is_whole,
        "created_at": question.asked_at,
    }


def find_question(question_id: int) -> Question:
    """A question that still waits, as far as the store knows."""
    if question := next((each for each in open_questions() if each.id == question_id), None):
        return question
    last = db.execute_sql("SELECT seq FROM sqlite_sequence WHERE name = 'question'").fetchone()
    if last and 0 < question_id <= last[0]:
        raise Stale(question_id)
    raise NotFound(f"no question {question_id}; see `question list`")


def chosen_option(dialog: Dialog, answer: str, text: str = "") -> Option:
    """The option that `allow`, `deny` or a number stands for, if it may be taken from here."""
    if answer == ALLOW:
        option = dialog.option(Meaning.ALLOW)
    elif answer == DENY:
        option = _denial(dialog)
    elif answer.isascii() and answer.isdigit() and len(answer) < 4:
        option = dict(enumerate(dialog.options, 1)).get(int(answer))
    else:
        raise UsageError(f"{answer!r} is no answer; use allow, deny or an option's number")
    if option is None:
        offers = "; ".join(f"{n} for {o.label!r}" for n, o in enumerate(dialog.options, 1))
        advice = f"answer {offers}" if offers else "answer it in its pane"
        raise ThurboxError(f"this dialog takes no `{answer}`; {advice}")
    if option.meaning == Meaning.OWN_WORDS:
        if not text:
            raise UsageError(f"{option.label!r} needs your words, with --text")
        return chosen_option(dialog, DENY)
    if option.meaning == Meaning.DENY:
        # Its own option for that may open a field to type into.
        return option._replace(key=dialog.deny_key or option.key)
    if dialog.kind != Kind.QUESTION and not dialog.is_whole:
        raise ThurboxError("it cannot be shown whole, so it can be allowed only in its pane")
    return option


def answer_questions(
    core: Core, question_ids: Sequence[int], answer: str, text: str = ""
) -> list[dict[str, Any]]:
    """Give each the same answer, and then `text` as a prompt. One that fails stops no other."""
    if text:
        check_text(text)
    pressed, answered, errors = [], [], []
    for question_id in dict.fromkeys(question_ids):
        try:
            question = find_question(question_id)
            option = chosen_option(dialog_of(question), answer, text)
            _give(core, question, option)
            pressed.append((question, option))
        except ThurboxError as error:
            errors.append(error)
    for question, option in pressed:
        try:
            answered.append(_follow_up(core, question, option, text))
        except ThurboxError as error:
            errors.append(error)
    if len(errors) == 1 and not answered:
        raise errors[0]
    if errors:
        causes = "; ".join(dict.fromkeys(map(str, errors)))
        raise ThurboxError(f"answered {len(answered)} of {len(answered) + len(errors)}: {causes}")
    return answered


def _denial(dialog: Dialog) -> Option | None:
    dismissal = Option("Dismiss", Meaning.DENY) if dialog.deny_key or dialog.takes_prompt else None
    return dialog.option(Meaning.DENY) or dismissal


def _give(core: Core, question: Question, option: Option) -> None:
    """Close the question, and press the option's keys if its dialog is still the same."""
    session, shown = find_session(question.session_id), dialog_of(question)
    if not shown.takes_prompt:
        time.sleep(min(max(question.asked_at + DEAF_MS - now(), 0), DEAF_MS) / 1000)
    # Not between a prompt's paste and its Enter, nor beside another answer.
    with core.lock(f"deliver-{session.id}").held():
        refresh_host(core, session.host, force=[session.id])
        find_question(question.id)
        if not (shown.takes_prompt or option.key):
            _select(core, session, question, shown.options.index(option))
        with observer_lock(core, session.host).held():
            # Closed first: after a crash, asking again is better than answering twice.
            with db.atomic():
                find_question(question.id)
                if shown.takes_prompt:
                    return store_question(session, Replacement(None))
                Question.update(answered_at=now()).where(Question.id == question.id).execute()
                update_status(session.id, quiet_stamp=None)
            # The last look comes last, since the store may have kept this waiting.
            _read_again(core, session, question)
            return send_keys(core.tmux(session.host), session.id, [option.key or "Enter"])


def _read_again(core: Core, session: Session, question: Question) -> Dialog:
    """The dialog that is on screen at this moment, if it is still the one asked about."""
    screen = capture_screens(core.tmux(session.host), [session.id])[session.id]
    reader, place = reader_for(agent_of(core, session).adapter), place_of(core, session)
    dialog = reader.read(screen, place, session.id, session.agent_session_id or "")
    if fingerprint(dialog) != question.fingerprint:
        raise Stale(question.id)
    return dialog


def _select(core: Core, session: Session, question: Question, wanted: int) -> None:
    """Move the selection to an option, one step at a time, each seen before the next."""
    left_from = None
    for _ in _looks(REDRAW_MS):
        dialog = _read_again(core, session, question)
        if dialog.selected == wanted:
            return
        if dialog.selected is not None and dialog.selected != left_from:
            left_from = dialog.selected
            send_keys(core.tmux(session.host), session.id, [dialog.arrows[wanted > left_from]])
    raise ThurboxError(f"that option could not be selected in {session.name}; use its pane")


def _follow_up(core: Core, question: Question, option: Option, text: str) -> dict[str, Any]:
    """Wait until the dialog has taken its answer, and send the words that go with it."""
    session, typed = find_session(question.session_id), text
    if dialog_of(question).takes_prompt:
        choice = "" if option.meaning == Meaning.DENY else option.label
        text = "\n\n".join(filter(None, (choice, text)))
    else:
        _await_redraw(core, session, question)
    if text:
        images.put_aside_for_sessions(core, [session.id], text, typed)
        sending.send(core, find_session(session.id), text, released=True)
    named = {"session_id": session.id, "session_name": session.name}
    return {"answered": True, "id": question.id, **named, "option": option.label}


def _await_redraw(core: Core, session: Session, question: Question) -> None:
    """Wait until the dialog has gone, or a script's next look would still find it blocked."""
    for _ in _looks(REDRAW_MS - SETTLE_MS):
        refresh_host(core, session.host, force=[session.id])
        if not Question.select().where(Question.id == question.id).exists():
            return
    with suppress(Stale):
        _read_again(core, session, question)
        raise ThurboxError(f"{session.name} has not taken the answer; look at its pane")


def _looks(milliseconds: int) -> Iterator[None]:
    """Yield at once, and then ever less often until the time is up."""
    deadline, pause = time.monotonic() + milliseconds / 1000, _FIRST_PAUSE
    yield
    while time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(pause * 1.5, _LONGEST_PAUSE)
        yield
