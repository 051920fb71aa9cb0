"""What the Inbox lists: each thing that waits for the operator, on every host."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from thurbox.agents.dialogs import Dialog
from thurbox.model import State
from thurbox.ops.state.overview import Overview, SessionInfo, TaskInfo
from thurbox.ops.state.questions import ATTENTION, dialog_of, open_questions
from thurbox.store.access import HELD_COMMAND, Request
from thurbox.store.database import db
from thurbox.store.merge_queue import TURNED_BACK
from thurbox.store.review import get_finding
from thurbox.store.sessions import Attention, Phase, Session

UNTRUSTED = "untrusted"
_LISTED_ONE_BY_ONE = (ATTENTION, "request", HELD_COMMAND)  # sources of attention
_OUTPUT_LINES, _OUTPUT_CHARACTERS = 10, 2000


class Asked(NamedTuple):
    """An agent's dialog."""

    id: int
    group: str
    summary: str
    dialog: Dialog


class Requested(NamedTuple):
    """What an agent has asked thurbox to do."""

    id: int
    kind: str
    summary: str
    facts: tuple[tuple[str, str], ...]


class Trouble(NamedTuple):
    """Any other reason why a session needs the operator."""

    source: str  # a state, UNTRUSTED, or the source of an Attention row
    summary: str
    output: str = ""  # the last lines of a check that failed


class Stuck(NamedTuple):
    """A task that will not start unless the operator does something."""

    task: TaskInfo
    summary: str


Subject = Asked | Requested | Trouble | Stuck


class Item(NamedTuple):
    session_id: str  # empty for a task
    name: str
    since: int
    subject: Subject


def waiting_items(overview: Overview) -> list[Item]:
    """All that waits, oldest first. A session that is not under Needs you has none."""
    waiting = {session.id: session for session in overview.waiting()}
    with db.atomic("DEFERRED"):
        items = [*_questions(waiting), *_requests(waiting), *_troubles(waiting)]
    for task in overview.stuck_tasks():
        items.append(Item("", task.title, task.updated_at, Stuck(task, task.error or "")))
    return sorted(items, key=lambda item: item.since)


def _questions(waiting: Mapping[str, SessionInfo]) -> Iterator[Item]:
    for row in open_questions():
        if session := waiting.get(row.session_id):
            asked = Asked(row.id, row.group, row.summary, dialog_of(row))
            yield Item(session.id, session.name, row.asked_at, asked)


def _requests(waiting: Mapping[str, SessionInfo]) -> Iterator[Item]:
    for row in Request.select().where(Request.status == "pending"):
        asker = Session.get_by_id(row.asker_id)
        # A request outlasts its asker's program, and a held command the session too.
        is_away = asker.phase == Phase.LIVE and asker.state in (State.STOPPED, State.UNREACHABLE)
        if asker.id in waiting or is_away or row.kind == HELD_COMMAND:
            facts = tuple((key, str(value)) for key, value in row.facts.items())
            requested = Requested(row.id, row.kind, row.summary, facts)
            yield Item(asker.id, asker.name, row.created_at, requested)


def _troubles(waiting: Mapping[str, SessionInfo]) -> Iterator[Item]:
    for session in waiting.values():
        if trouble := _trouble_of_state(session):
            yield Item(session.id, session.name, session.state_since, trouble)
    for row in Attention.select().where(Attention.source.not_in(_LISTED_ONE_BY_ONE)):
        if found := waiting.get(row.session_id):
            output = _end_of_check(found.id) if row.source == TURNED_BACK else ""
            yield Item(found.id, found.name, row.since, Trouble(row.source, row.reason, output))


def _end_of_check(session_id: str) -> str:
    output = (get_finding(session_id, TURNED_BACK) or {}).get("output", "")
    lines = filter(str.strip, output[-_OUTPUT_CHARACTERS:].splitlines())
    return "\n".join(list(lines)[-_OUTPUT_LINES:])


def _trouble_of_state(session: SessionInfo) -> Trouble | None:
    if session.awaits_trust and session.state == State.BLOCKED:
        return Trouble(UNTRUSTED, session.question or "")
    if session.state in (State.FAILED, State.UNKNOWN):
        return Trouble(session.state, session.error or "")
    if session.state == State.EXITED and session.exit_code:
        return Trouble(State.EXITED, session.error or f"it exited with code {session.exit_code}")
    return None
