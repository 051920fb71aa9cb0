"""Counting what sessions' transcripts have gained since they were last read."""

import json
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from thurbox.agents.json_lines import Cursor, read_on
from thurbox.agents.shapes import Place
from thurbox.agents.usage import Answer, Meter, Notes, meter_of
from thurbox.errors import ThurboxError
from thurbox.hosts.local import LOCAL
from thurbox.model import BUSY, IN_TURN, State
from thurbox.ops.agents import agent_of, place_of
from thurbox.ops.core import Core
from thurbox.ops.plain_text import printable
from thurbox.ops.remote.links import is_known_down
from thurbox.ops.state.turns import is_unprompted
from thurbox.ops.state.usage import ledger, limits, quota
from thurbox.ops.state.usage.prices import Prices
from thurbox.store.boxes import is_box
from thurbox.store.database import db, now
from thurbox.store.sessions import Phase, Session
from thurbox.store.usage import Spender, UsageFile

# A CLI may write a turn's last lines a moment after it has reported the turn's end.
SETTLE_MS = 1000
_MOST_NAME_CHARACTERS = 200
_LAST_TIME = 10**13
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)


def count_due(core: Core) -> list[str]:
    """Count the sessions that are in a turn, or have changed state. Returns what went wrong."""
    return count(core, _sessions(_is_due()))


def count_when_settled(core: Core) -> None:
    """Count what is due at once, and again when the CLIs have had time to write all."""
    count_due(core)
    is_unsettled = Session.counted_at < Session.state_since + SETTLE_MS
    if _sessions(is_unsettled, Session.state.not_in(IN_TURN)):
        time.sleep(SETTLE_MS / 1000)
        count(core, _sessions(is_unsettled))


def trim_ledger(core: Core) -> None:
    """Keep the table of answers within its bound."""
    if horizon := ledger.excess_ends_at():
        count_due(core)  # Afterwards, what is older would no longer be taken in.
        ledger.forget_before(horizon)


def has_conversation(session_id: str) -> bool:
    bound = (Session.id == session_id) & Session.agent_session_id.is_null(False)
    return Session.select().where(bound).exists()


def count_everything(core: Core) -> list[str]:
    """Count the sessions that are due, and look at this machine's other live ones as well."""
    is_near = (Session.host == LOCAL) & (Session.phase == Phase.LIVE)
    return count(core, _sessions(_is_due() | is_near))


def count_ended_turns(core: Core, *which: Any) -> bool:
    """Count the live sessions whose last turn is missing from their cost. Returns if any was."""
    is_behind = (Session.counted_at < Session.state_since) & Session.state.not_in(BUSY)
    sessions = _sessions(is_behind, Session.phase == Phase.LIVE, *which)
    count(core, sessions)
    return bool(sessions)


def count(core: Core, sessions: Sequence[Session]) -> list[str]:
    """Count these sessions. Returns what went wrong; a host that fails is left for later."""
    problems: dict[str, str] = {}
    if not sessions:
        return []
    meters: dict[tuple[str, str, str], Meter | None] = {}
    with Prices() as prices:
        for session in sessions:
            if session.host in problems:
                continue
            try:
                if (kind := (session.agent, session.host, session.repo_path)) not in meters:
                    meters[kind] = meter_of(agent_of(core, session).adapter)
                _count_session(core, session, meters[kind], prices)
            except (ThurboxError, OSError) as error:
                key = session.id if session.host == LOCAL else session.host
                problems[key] = f"{session.name} is not counted up to now: {error}"
    limits.follow_waits()
    return list(problems.values())


def _is_due() -> Any:
    return Session.state.in_(IN_TURN) | (Session.counted_at < Session.state_since + SETTLE_MS)


def _sessions(*which: Any) -> list[Session]:
    query = Session.select().where(Session.agent_session_id.is_null(False), *which)
    query = query.where(Session.phase.not_in([Phase.CREATING, Phase.PURGING]))
    return list(query.order_by(Session.created_at))


def _count_session(core: Core, session: Session, meter: Meter | None, prices: Prices) -> None:
    begun, changes = now(), dict[str, object]()
    if session.host != LOCAL and is_known_down(core, session.host):
        raise ThurboxError(f"{session.host} is unreachable")
    # A box that is not running cannot be read, and was counted before it stopped.
    is_shut = is_box(session.host) and session.state == State.STOPPED
    if meter and not is_shut:
        with core.lock(f"usage-{session.id}").held():
            notes = _Counter(session, meter, place_of(core, session), prices).count()
        changes = _changes(session, notes)
    is_settled = session.counted_at >= session.state_since + SETTLE_MS
    if changes or not (is_settled or session.state in IN_TURN):
        Session.update(counted_at=begun, **changes).where(Session.id == session.id).execute()


def _changes(session: Session, notes: Notes) -> dict[str, object]:
    tokens, size = notes.context_tokens, notes.context_size
    percent = min(round(100 * tokens / size), 100) if tokens and size else None
    percent = percent if notes.context_percent is None else notes.context_percent
    found = {"context_percent": percent, "model": notes.model or session.model}
    return {name: value for name, value in found.items() if getattr(session, name) != value}


class _Counter:
    """Reads on in one session's transcripts: its conversations', and their subagents'."""

    def __init__(self, session: Session, meter: Meter, place: Place, prices: Prices) -> None:
        self._session, self._meter, self._place, self._prices = session, meter, place, prices
        # Plain SQL, since building the query takes longer than all else for a session at rest.
        its = UsageFile.raw("SELECT * FROM usage_file WHERE session_id = ?", session.id)
        self._files: dict[str, UsageFile] = {file.path: file for file in its}

    def count(self) -> Notes:
        """Count all that is new. Returns what is known of the present conversation."""
        current = self._current_file()
        for file in [file for file in self._files.values() if not file.is_subagent]:
            found = self._meter.subagent_transcripts(self._place, file.path, file.conversation_id)
            self._add_subagents(file, found)
        read: set[str] = set()
        while unread := self._files.keys() - read:
            for path in self._grown(sorted(unread)):
                self._read(self._files[path])
            read |= unread
        notes = _notes_of(current) if current else Notes()
        with suppress(*_DAMAGE):
            support_dir = f"{self._place.host.data_dir}/sessions/{self._session.id}"
            self._meter.read_status(self._place, support_dir, notes)
        if account := quota.account_of(self._meter, self._place):
            quota.record(self._session, account, notes)
            limits.record(self._session, account, notes)
        return notes

    def _current_file(self) -> UsageFile | None:
        conversation = str(self._session.agent_session_id)
        known = [
            file
            for file in self._files.values()
            if file.conversation_id == conversation and not file.is_subagent
        ]
        for file in known:
            if self._place.host.kind(file.path):
                return file
        if is_unprompted(self._session.id):
            return None
        path = self._meter.transcript(self._place, conversation)
        return self._add(path, conversation, is_subagent=False) if path else None

    def _add(self, path: str, conversation: str, *, is_subagent: bool) -> UsageFile:
        if path not in self._files:
            facts = {"conversation_id": conversation, "is_subagent": is_subagent}
            self._files[path] = UsageFile(session_id=self._session.id, path=path, **facts)
        return self._files[path]

    def _add_subagents(self, parent: UsageFile, paths: Iterable[str | None]) -> None:
        for path in filter(None, paths):
            self._add(path, parent.conversation_id, is_subagent=True)

    def _grown(self, paths: list[str]) -> list[str]:
        """The files that may hold something new. On another host, one call spares one for each."""
        if self._place.host.is_local or len(paths) == 1:
            return paths
        listed = self._place.host.run(["wc", "-c", *paths], check=False).text
        sizes = {line.strip() for line in listed.splitlines()}
        return [path for path in paths if f"{self._files[path].position} {path}" not in sizes]

    def _read(self, file: UsageFile) -> None:
        notes = _notes_of(file)
        for step in read_on(self._place.host, file.path, Cursor(file.position, file.mark)):
            skipped_before = file.skipped_lines
            if step.from_start:
                notes, file.skipped_lines = Notes(), 0
            answers, damaged = self._answers(step.lines, notes)
            prices = self._prices.of(answers)
            for answer, price in zip(answers, prices, strict=True):
                if answer.model == notes.model:
                    notes.context_size = notes.context_size or price.context_size
            file.position, file.mark = step.cursor
            file.notes = json.dumps(msgspec.to_builtins(notes))
            file.skipped_lines += damaged + step.too_long
            with db.atomic():
                if not Session.select().where(Session.id == self._session.id).exists():
                    return  # It was purged meanwhile.
                ledger.record(self._session, answers, prices)
                UsageFile.insert(file.__data__).on_conflict_replace().execute()
                skipped = Spender.skipped_lines + file.skipped_lines - skipped_before
                its = Spender.session_id == self._session.id
                Spender.update(skipped_lines=skipped).where(its).execute()
        new = [thread for thread in notes.subagents if not any(thread in p for p in self._files)]
        self._add_subagents(file, (self._meter.transcript(self._place, thread) for thread in new))

    def _answers(self, lines: list[bytes], notes: Notes) -> tuple[list[Answer], int]:
        """The answers that these lines record, and the number of lines that make no sense."""
        answers: dict[str, Answer] = {}
        damaged = 0
        for line in lines:
            model, size = notes.model, notes.context_size
            try:
                if answer := self._meter.read({**json.loads(line)}, notes):
                    answer = _checked(answer)
                    earlier = answers.get(answer.id, answer)
                    answers[answer.id] = max(answer, earlier, key=lambda one: sum(one.tokens))
                if notes.model != model:
                    notes.model = _name(notes.model)
                    if model and notes.context_size == size:
                        notes.context_size = None  # It was that of the former model.
            except _DAMAGE:
                damaged, notes.model = damaged + bool(line.strip()), model
        return list(answers.values()), damaged


def _notes_of(file: UsageFile) -> Notes:
    return msgspec.convert(json.loads(file.notes), Notes)


def _checked(answer: Answer) -> Answer:
    """An answer that can be stored. Raises if a line held something else in the place of a part."""
    if not (isinstance(answer.id, str) and 0 < answer.at < _LAST_TIME):
        raise ValueError("not an answer")
    speed = None if answer.speed is None else _name(answer.speed)
    return answer._replace(model=_name(answer.model), speed=speed)


def _name(text: Any) -> str:
    return printable(text[:_MOST_NAME_CHARACTERS].encode(errors="replace").decode())
