"""Keeping the stored question of a session in step with the dialog on its screen."""

import hashlib
import re
from collections.abc import Collection
from typing import NamedTuple

import msgspec

from thurbox.agents.dialogs import Dialog, Kind, reader_for, squeezed
from thurbox.agents.hook import Edge
from thurbox.model import BETWEEN_TURNS, State
from thurbox.ops.plain_text import escaped
from thurbox.ops.state.attention import set_attention
from thurbox.ops.state.judge import Judge
from thurbox.store.database import now
from thurbox.store.questions import Question
from thurbox.store.sessions import Phase, Session

ATTENTION = "question"  # raised for one that leaves its agent at the prompt
# A dialog that cannot be answered in full may be half drawn, or its hook may still be running.
SETTLE_MS = 1500
# After this long, a dialog that is still there has not taken its answer.
REDRAW_MS = 5000
_LONGEST_SUMMARY = 400
_WORKTREE = "\0worktree"


class Replacement(NamedTuple):
    """What takes the place of a session's stored question."""

    dialog: Dialog | None
    drawn_as: str = ""


def follow_dialog(
    judge: Judge, state: State, stored: Question | None, heard: Collection[Edge]
) -> Replacement | None:
    """Look at what a live agent asks. None if the stored question, or the lack of one, stands.

    `heard` is what its hooks have reported since the last look.
    """
    session, view = judge.session, judge.view
    nothing = Replacement(None) if stored else None
    if stored and stored.launch_id != session.launch_id:
        stored = None
    if state != State.BLOCKED:
        if state not in BETWEEN_TURNS:
            return nothing
        if judge.turn_ended and view.conversation_id:
            left = reader_for(judge.agent.adapter).left_open(view.place, view.conversation_id)
            return Replacement(left) if left else nothing
        return None if stored and dialog_of(stored).takes_prompt else nothing

    reader = reader_for(judge.agent.adapter)
    drawn_as = _digest(list(reader.find(view.screen()).lines))
    is_unchanged = stored and stored.drawn_as == drawn_as and not (heard or stored.answered_at)
    if stored and is_unchanged and dialog_of(stored).is_exact and not view.quiet:
        return None  # This spares a host the question of what the hook has saved.
    dialog = reader.read(view.screen(), view.place, session.id, view.conversation_id or "")
    # Only a hook's record tells a dialog from an earlier one with the same words.
    has_moved_on = judge.turn_ended or (
        not dialog.is_exact and (Edge.WORKING in heard or Edge.PROMPT in heard)
    )
    if stored and not has_moved_on and _stands(stored, dialog):
        return None
    awaits_hook = judge.agent.hooks and dialog.kind == Kind.PERMISSION and not dialog.is_exact
    is_complete = dialog.options and dialog.is_whole and not (awaits_hook or dialog.may_lag)
    has_lasted = session.state == State.BLOCKED and now() - session.state_since > SETTLE_MS
    if is_complete or view.quiet or (has_lasted and not (nothing or heard)):
        return Replacement(dialog, drawn_as)
    return nothing


def store_question(session: Session, replacement: Replacement) -> None:
    dialog, drawn_as = replacement
    Question.delete().where(Question.session_id == session.id).execute()
    reason = None
    if dialog:
        shown = _spelt_out(dialog)
        summary = " ".join(shown.summary[:_LONGEST_SUMMARY].split())
        Question.create(
            session_id=session.id,
            launch_id=session.launch_id,
            fingerprint=fingerprint(dialog),
            drawn_as=drawn_as,
            group=_group(session, dialog),
            summary=summary,
            dialog=msgspec.to_builtins(shown),
        )
        reason = f"asks: {summary}" if dialog.takes_prompt else None
    set_attention(session.id, ATTENTION, reason)


def open_questions() -> list[Question]:
    """The questions that wait for an answer, oldest first."""
    is_shown = (Session.id == Question.session_id) & (Session.launch_id == Question.launch_id)
    query = Question.select().join(Session, on=is_shown).where(Question.answered_at.is_null())
    is_asking = Session.state.in_([State.BLOCKED, *BETWEEN_TURNS])
    return list(query.where(Session.phase == Phase.LIVE, is_asking).order_by(Question.id))


def dialog_of(question: Question) -> Dialog:
    return msgspec.convert(question.dialog, Dialog)


def fingerprint(dialog: Dialog) -> str:
    """A digest of all that is asked and offered. Moving the selection does not change it."""
    return _digest(_meaning(dialog))


def _stands(stored: Question, dialog: Dialog) -> bool:
    """Whether the stored question is still this dialog, or one that is just leaving the screen."""
    is_same = stored.fingerprint == fingerprint(dialog)
    if stored.answered_at is None:
        return is_same
    return now() - stored.answered_at < REDRAW_MS and (is_same or not dialog.options)


def _group(session: Session, dialog: Dialog) -> str:
    """A key that is the same for identical requests in any worktree of one project."""
    if not (dialog.options and dialog.is_whole):
        return _digest([session.id])
    folders = "|".join(map(re.escape, {session.cwd, squeezed(session.cwd)}))
    own_folder = re.compile(rf"(?:{folders})(?![\w.-])")
    words = [own_folder.sub(_WORKTREE, part) for part in (dialog.text, *dialog.notes)]
    # An option may break its line anywhere, so nothing shows where a path ends.
    labels = [squeezed(o.label).replace(squeezed(session.cwd), _WORKTREE) for o in dialog.options]
    place = [session.project_id, session.host, session.agent]
    return _digest([*place, dialog.kind, dialog.tool or "", *words, *labels])


def _meaning(dialog: Dialog) -> list[str]:
    # What is read off the screen breaks its lines elsewhere when the window is resized.
    text = dialog.text if dialog.is_exact else squeezed(dialog.text)
    labels = (squeezed(option.label) for option in dialog.options)
    notes = squeezed("".join(dialog.notes))
    return [
        dialog.kind,
        dialog.tool or "",
        str(dialog.is_whole),
        dialog.serial,
        text,
        notes,
        *labels,
    ]


def _digest(parts: list[str]) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def _spelt_out(dialog: Dialog) -> Dialog:
    """The dialog, with its control and reordering characters made visible."""
    options = (
        option._replace(label=escaped(option.label), detail=escaped(option.detail))
        for option in dialog.options
    )
    return dialog._replace(
        tool=dialog.tool and escaped(dialog.tool),
        text=escaped(dialog.text),
        reason=escaped(dialog.reason),
        notes=tuple(map(escaped, dialog.notes)),
        options=tuple(options),
    )
