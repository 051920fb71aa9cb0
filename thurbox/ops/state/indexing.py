"""Filling the search index, a step at a time, from conversations, checkpoints and sent prompts.

The same reading tells what a working agent is doing just now.
"""

import json
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from thurbox.agents.base import Agent
from thurbox.agents.host_files import milliseconds
from thurbox.agents.json_lines import Cursor, Step, read_on
from thurbox.agents.remarks import Remark, RemarkKind
from thurbox.errors import HostUnreachable, ThurboxError
from thurbox.git.command import HostGit
from thurbox.git.status import read_status
from thurbox.hosts.base import Host
from thurbox.hosts.local import LOCAL
from thurbox.hosts.remote import HostOff
from thurbox.model import BUSY, IN_TURN, OFFLINE, PromptOrigin, State
from thurbox.ops.agents import agent_of, place_of
from thurbox.ops.core import Core
from thurbox.ops.remote.links import is_known_down
from thurbox.ops.state.activity import Heard, store_heard
from thurbox.ops.state.judge import storable
from thurbox.ops.state.turns import is_unprompted
from thurbox.store.database import db, now, sql_list
from thurbox.store.prompts import Prompt
from thurbox.store.review import Checkpoint, own_paths
from thurbox.store.search_index import (
    NewPassage,
    Progress,
    SearchIndex,
    index_path,
    is_supported,
    open_index,
)
from thurbox.store.sessions import DELETED_PHASES, Phase, Session
from thurbox.store.worktrees import Worktree

MAX_PASSAGE = 1024 * 1024  # characters: all of the longest prompt
_MOST_FILES = 5000  # of a worktree in mid-turn
_RETRY_MS = 60_000
_SPOKEN = (RemarkKind.PROMPT, RemarkKind.REPLY)
_UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)

# A CLI saves a turn's last words a moment after it ends, so only a quiet agent's stamp is final.
_STAMPS = f"""SELECT s.id, s.name, s.host,
    s.agent_session_id NOT NULL AND s.state NOT IN {sql_list(OFFLINE)}
        AND (s.state IN {sql_list(BUSY)} OR a.settled IS NULL),
    json_array(s.state, s.agent_session_id, a.started, a.ended, a.settled,
        (SELECT max(id) FROM checkpoint WHERE session_id = s.id), p.last_sent, p.replies)
    FROM session s LEFT JOIN agent_status a ON a.session_id = s.id
    LEFT JOIN (SELECT session_id, max(sent_at) AS last_sent, count(reply) AS replies
        FROM prompt GROUP BY session_id) p ON p.session_id = s.id
    WHERE s.phase IN {sql_list([Phase.LIVE, *DELETED_PHASES])} ORDER BY s.state_since"""


class _Candidate(NamedTuple):
    id: str
    name: str
    host: str
    may_grow: bool
    stamp: str


def catch_up(core: Core, wanted: Callable[[str, str], bool], *, slow: bool) -> list[str]:
    """Index what is new in the sessions whose id and host are wanted. Returns notes on failures.

    Only with `slow` are the CLIs asked that must be run to export a conversation.
    """
    notes, heard = [], []
    silent_hosts: set[str] = set()
    with open_index(core.paths) as index:
        known = index.progress()
        for candidate in map(_Candidate._make, db.execute_sql(_STAMPS).fetchall()):
            progress = known.get(candidate.id, Progress(candidate.id))
            is_due = candidate.may_grow or progress.failed_at or candidate.stamp != progress.stamp
            if not (is_due and wanted(candidate.id, candidate.host)):
                continue
            reader = _Reader(core, index, candidate, progress, silent_hosts)
            if failure := reader.catch_up(slow=slow):
                notes.append(f"the latest of {candidate.name} is not searched: {failure}")
            heard.append(reader.heard)
    store_heard(heard)
    return notes


def add_files_in_progress(core: Core, wanted: Callable[[str, str], bool]) -> None:
    """Index the uncommitted files of worktrees that are being worked in, ahead of any checkpoint.

    That takes a `git status` in each, so only a search asks for it.
    """
    in_progress = Session.state.in_([*IN_TURN, State.RUNNING]) & (Session.phase == Phase.LIVE)
    busy = Worktree.session_id.in_(Session.select(Session.id).where(in_progress))
    for row in list(Worktree.select().where(busy)):
        if not wanted(row.session_id, row.host):
            continue
        try:
            git = HostGit(core.host(row.host), row.worktree_path)
            status = read_status(git, "--untracked-files=all", "--ignore-submodules")
        except (ThurboxError, OSError):
            continue  # Its next checkpoint either has these files, or tells the operator why not.
        paths = [*(change.path for change in status.changes), *status.untracked]
        passages = [NewPassage("file", now(), searchable(p)) for p in paths[:_MOST_FILES]]
        with open_index(core.paths) as index, index.writing():
            if _exists(row.session_id):
                index.add(index.progress().get(row.session_id, Progress(row.session_id)), passages)


def _exists(session_id: str) -> bool:
    """Ask this while writing to the index: a purge removes the row, and then waits to write."""
    return bool(Session.select(Session.id).where(Session.id == session_id).exists())


def follow_conversations(core: Core, *, here: bool, slow: bool = False) -> None:
    """The tick's `catch_up`: of this machine's sessions, or else of those on other hosts."""
    if is_supported():
        catch_up(core, lambda _, host: (host == LOCAL) == here, slow=slow)


def forget_purged(core: Core) -> None:
    """Erase the text of the sessions that no longer exist."""
    if index_path(core.paths).exists():
        with open_index(core.paths) as index:
            indexed = set(index.progress())  # First, to spare a session that is created meanwhile.
            if purged := indexed - set(Session.select(Session.id).scalars()):
                index.erase(purged)


class _Reader:
    """Brings one session's part of the index up to date."""

    def __init__(
        self,
        core: Core,
        index: SearchIndex,
        candidate: _Candidate,
        progress: Progress,
        silent_hosts: set[str],
    ) -> None:
        """The readers of one pass share `silent_hosts`, so that only the first waits for each."""
        self._silent_hosts = silent_hosts
        self._core, self._index, self._candidate = core, index, candidate
        self._progress = self._stored = progress
        self.heard = Heard(candidate.id)

    def catch_up(self, *, slow: bool) -> str | None:
        """Returns why the conversation could not be read, if it could not."""
        candidate, progress = self._candidate, self._progress
        has_just_failed = progress.failed_at and abs(now() - progress.failed_at) < _RETRY_MS
        if has_just_failed and candidate.stamp == progress.stamp:
            return progress.failure
        try:
            if self._is_unchanged():
                return None
            if not (session := Session.get_or_none(Session.id == candidate.id)):
                return None
            self._add_changed_files()
            is_complete = self._add_conversation(session, slow)
        except HostOff:  # A box. Its state changes when it starts again, and so does the stamp.
            is_complete = True
        except (ThurboxError, OSError, ValueError) as error:
            if isinstance(error, HostUnreachable):
                self._silent_hosts.add(candidate.host)
            self._save([], stamp=candidate.stamp, failed_at=now(), failure=storable(str(error)))
            return str(error)
        self._save([], stamp=candidate.stamp if is_complete else None, failed_at=None, failure=None)
        return None

    def _is_unchanged(self) -> bool:
        """Whether nothing is new, as one read can tell. That is the usual case in a long turn."""
        candidate, progress = self._candidate, self._progress
        is_same = candidate.stamp == progress.stamp and progress.path is not None
        return is_same and not progress.failed_at and next(self._steps(self._host()), None) is None

    def _host(self) -> Host:
        name = self._candidate.host
        if name in self._silent_hosts or (name != LOCAL and is_known_down(self._core, name)):
            raise ThurboxError(f"host {name} does not answer")
        return self._core.host(name)

    def _add_changed_files(self) -> None:
        own = Checkpoint.session_id == self._candidate.id
        query = Checkpoint.select().where(own, Checkpoint.id > self._progress.checkpoint_id)
        if rows := list(query.order_by(Checkpoint.id)):
            passages = [
                NewPassage("file", row.created_at, searchable(entry["prefix"] + path))
                for row in rows
                for folder, entry in row.folders.items()
                for path in own_paths(row, folder)
            ]
            self._save(passages, checkpoint_id=rows[-1].id)

    def _add_conversation(self, session: Session, slow: bool) -> bool:
        """Returns whether all of it has been read."""
        agent = agent_of(self._core, session)
        if not agent.adapter:
            self._save(list(_sent_prompts(session.id)))
            return True
        if not (conversation_id := session.agent_session_id):
            return True
        host, place = self._host(), place_of(self._core, session)
        if agent.exports_conversations:
            if self._progress.stamp == self._candidate.stamp and not self._progress.failed_at:
                return True
            if slow:
                self._save(_passages(list(agent.exported_remarks(place, conversation_id))))
            return slow
        self._read_on(host, agent)
        path = self._progress.path
        if self._progress.conversation_id != conversation_id or not (path and host.kind(path)):
            if not path and is_unprompted(session.id):
                return True
            path = agent.conversation_file(place, conversation_id)
            self._save([], conversation_id=conversation_id, path=path, bytes_read=0, mark=0)
            self._read_on(host, agent)
        return True

    def _read_on(self, host: Host, agent: Agent) -> None:
        """Index the new lines of the conversation's file, with a transaction for each step."""
        for step in self._steps(host):
            remarks = list(_remarks_in(agent, step.lines))
            self.heard = self.heard.after(remarks)
            self._save(_passages(remarks), bytes_read=step.cursor.offset, mark=step.cursor.mark)

    def _steps(self, host: Host) -> Iterator[Step]:
        if path := self._progress.path:
            yield from read_on(host, path, Cursor(self._progress.bytes_read, self._progress.mark))

    def _save(self, passages: Sequence[NewPassage], **progress: object) -> None:
        self._progress = self._progress._replace(**progress)  # type: ignore[arg-type]
        if passages or self._progress != self._stored:
            with self._index.writing():
                if _exists(self._candidate.id):
                    self._index.add(self._progress, passages)
            self._stored = self._progress


def searchable(text: str) -> str:
    """Text as the index holds it, and as a search looks for it."""
    return unicodedata.normalize("NFC", storable(text, MAX_PASSAGE) or "")


def _remarks_in(agent: Agent, lines: Sequence[bytes]) -> Iterator[Remark]:
    for line in lines:
        with suppress(*_UNREADABLE):  # A crash may have cut it short.
            remarks = agent.remarks_in(json.loads(line))
            yield from (remark for remark in remarks if remark.text or remark.kind not in _SPOKEN)


def _passages(remarks: Sequence[Remark]) -> list[NewPassage]:
    return [
        NewPassage(remark.kind, _moment(remark), searchable(remark.text).strip(), str(remark.time))
        for remark in remarks
        if remark.kind in _SPOKEN
    ]


def _moment(remark: Remark) -> int:
    if isinstance(remark.time, str):
        with suppress(ValueError):
            return milliseconds(remark.time)
    return remark.time if isinstance(remark.time, int) else now()


def _sent_prompts(session_id: str) -> Iterator[NewPassage]:
    """What thurbox itself knows of a conversation, for an agent whose files it cannot read."""
    sent = (Prompt.session_id == session_id) & Prompt.sent_at.is_null(False)
    query = Prompt.select().where(sent, Prompt.origin != PromptOrigin.MAIL).order_by(Prompt.id)
    for prompt in query:
        for kind, text in zip(_SPOKEN, (prompt.text, prompt.reply), strict=True):
            if text:
                yield NewPassage(kind, prompt.sent_at or 0, searchable(text), str(prompt.id))
