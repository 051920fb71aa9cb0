"""What a session is doing, in one line: its question, its running tool, or its last reply."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from thurbox.agents.remarks import Remark, RemarkKind
from thurbox.model import IN_TURN, State
from thurbox.ops.plain_text import printable
from thurbox.store.database import db
from thurbox.store.sessions import Session

LONGEST_LINE = 300
# For a subquery in a query of sessions
OPEN_QUESTION = """FROM question WHERE question.session_id = session.id
    AND question.launch_id IS session.launch_id AND answered_at IS NULL"""


def one_line(text: str | None) -> str | None:
    """The start of an agent's words on one line, fit to store and to show."""
    words = " ".join(printable((text or "")[: LONGEST_LINE * 4]).split())
    words = words if len(words) <= LONGEST_LINE else f"{words[: LONGEST_LINE - 1]}…"
    return words.encode(errors="replace").decode() or None


def activity_of(
    state: State, question: str | None, error: str | None, tool: str | None, reply: str | None
) -> str | None:
    """The one line that says most about a session in this state."""
    if state == State.BLOCKED:
        return one_line(_without_answers(question or ""))
    if error:
        return one_line(error)
    return (tool if state == State.WORKING else None) or reply


def question_summaries() -> dict[str, str | None]:
    """What each blocked session's dialog is about, where that has been read."""
    query = f"SELECT id, (SELECT summary {OPEN_QUESTION}) FROM session WHERE state = ?"
    return dict(db.execute_sql(query, [State.BLOCKED]).fetchall())


def _without_answers(question: str) -> str:
    """A dialog's lines up to the last that asks something."""
    asked, mark, _ = question.rpartition("?\n")
    return " · ".join(filter(str.strip, (asked + mark or question).splitlines()))


class Heard(NamedTuple):
    """What the latest records of a working agent's conversation change in its session."""

    session_id: str
    changes: tuple[tuple[str, str | None], ...] = ()

    def after(self, remarks: Iterable[Remark]) -> "Heard":
        changes = dict(self.changes)
        for remark in remarks:
            is_call = remark.kind == RemarkKind.TOOL_CALL
            changes["running_tool"] = remark.text if is_call else None
            if remark.kind in (RemarkKind.PROMPT, RemarkKind.REPLY):
                changes["last_reply"] = remark.text if remark.kind == RemarkKind.REPLY else None
        return self._replace(changes=tuple((key, one_line(text)) for key, text in changes.items()))


def store_heard(heard: Sequence[Heard]) -> None:
    """Store what was heard, in one transaction, so that dashboards redraw once for all.

    At a turn's end the judge has the last word, so only sessions that are still in it change.
    """
    if news := [each for each in heard if each.changes]:
        with db.atomic():
            for session_id, changes in news:
                in_turn = (Session.id == session_id) & Session.state.in_(list(IN_TURN))
                Session.update(dict(changes)).where(in_turn).execute()
