"""What an agent said of its work when it finished, and the commit message that follows from it."""

import re
import textwrap
from collections.abc import Sequence
from contextlib import suppress

from thurbox.errors import ThurboxError
from thurbox.model import BUSY, State
from thurbox.ops.checkouts import checkpoints
from thurbox.ops.core import Core
from thurbox.ops.plain_text import as_typed
from thurbox.ops.review.work import Work, read_work
from thurbox.ops.state.readiness import last_reply
from thurbox.ops.state.turns import turns
from thurbox.store.database import now
from thurbox.store.review import APPROVALS, Step, get_finding, set_finding
from thurbox.store.sessions import Session
from thurbox.store.tasks import Task

_MOST_CHARACTERS = 8000
_SUBJECT_WIDTH = 72
_MOST_NAMED = 3
_FEWEST_WORDS = 3
# A CLI may save a turn a moment after it reports its end.
_SAVED_AFTER_MS = 3000
_REPLY = "reply"


def closing_message(core: Core, session: Session) -> str | None:
    """The last message of the session's latest turn. None in mid-turn, or without a transcript."""
    if session.state in BUSY or not session.agent_session_id:
        return None
    turn, kept = (
        [session.agent_session_id, turns(session.id).ended],
        get_finding(session.id, _REPLY),
    )
    if kept and kept["turn"] == turn:
        return str(kept["text"]) or None
    if session.state == State.UNREACHABLE:
        return None
    text = ""
    with suppress(ThurboxError, ValueError):  # The work is worth showing without it.
        text = as_typed(last_reply(core, session) or "").strip()[:_MOST_CHARACTERS]
        if now() - session.state_since > _SAVED_AFTER_MS:
            set_finding(session.id, _REPLY, {"turn": turn, "text": text})
    return text or None


def default_message(core: Core, session: Session, works: Sequence[Work] = ()) -> str:
    """A commit message: what the agent was asked for, and below that what it said it did.

    `works` saves reading the session's files again, if the caller has them.
    """
    reply = closing_message(core, session) or ""
    titles, said = map(_subject, _titles(session)), _telling(*_prompts(session), reply)
    # After an approval, the titles speak of work that has been committed.
    subjects = [*said, *titles] if _approved_at(session) else [*titles, *said]
    subject = next((each for each in subjects if each and each != session.name), None)
    subject = subject or _from_files(works or read_work(core, session))
    return subject if reply.rstrip(".") == subject else f"{subject}\n\n{reply}".strip()


def _titles(session: Session) -> list[str]:
    """Its task's, and its conversation's."""
    task = Task.get_or_none(Task.id == session.task_id)
    return [task.title if task else "", session.title or ""]


def _prompts(session: Session) -> list[str]:
    """How the prompts began whose turns have changed a file since the last approval."""
    since = _approved_at(session)
    ended = (
        r for r in checkpoints.history(session.id) if r.kind == "turn" and r.created_at > since
    )
    return [row.label for row in ended if any(entry["changed"] for entry in row.folders.values())]


def _approved_at(session: Session) -> int:
    done = (Step.session_id == session.id) & (Step.state == "done") & Step.kind.in_(APPROVALS)
    return int(max(Step.select(Step.created_at).where(done).scalars(), default=0))


def _telling(*texts: str) -> list[str]:
    """The subjects of those texts that say more than "Go on" or "Done"."""
    return [each for each in map(_subject, texts) if len(each.split()) >= _FEWEST_WORDS]


def _subject(text: str) -> str:
    """A text's first sentence, fit for a commit's first line."""
    line = next(filter(None, (line.strip("#*- \t") for line in text.split("\n"))), "")
    sentence = re.split(r"(?<=\w{3})\. +(?=[A-Z])", line, maxsplit=1)[0].rstrip(".:")
    shortened = textwrap.shorten(sentence, _SUBJECT_WIDTH, placeholder="…")
    return sentence[:_SUBJECT_WIDTH] if shortened == "…" else shortened


def _from_files(works: Sequence[Work]) -> str:
    files = [file for work in works for file in work.files]
    statuses = {file.status for file in files}
    verb = "Add" if statuses == {"added"} else "Remove" if statuses == {"deleted"} else "Update"
    names = ", ".join(file.path.rpartition("/")[2] for file in files)
    is_short = 0 < len(files) <= _MOST_NAMED and len(names) < _SUBJECT_WIDTH - len(verb)
    if is_short and names.isprintable():
        return f"{verb} {names}"
    return f"{verb} {len(files)} files" if len(files) > 1 else f"{verb} a file"
