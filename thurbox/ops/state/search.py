"""Finding text in the names, branches, changed files, prompts and replies of all sessions."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from thurbox.errors import UsageError
from thurbox.ops.core import Core
from thurbox.ops.state.indexing import add_files_in_progress, catch_up, searchable
from thurbox.store.database import db, sql_list
from thurbox.store.search_index import IndexDiscarded, Passage, open_index, pattern_of
from thurbox.store.sessions import DELETED_PHASES, Phase

DEFAULT_LIMIT = 100
_LONGEST_QUERY = 1000
_BEFORE, _AFTER = 40, 160  # characters of a long passage, around what was found
_MESSAGES_AROUND = 25

_SESSIONS = f"""SELECT id, name, phase != '{Phase.LIVE}', created_at, title,
    (SELECT group_concat(branch, ' ') FROM worktree WHERE session_id = session.id)
    FROM session WHERE phase IN {{phases}} AND coalesce(?, project_id) = project_id
    ORDER BY created_at DESC"""


class Hit(NamedTuple):
    session_id: str
    session_name: str
    kind: str  # name, prompt, reply or file
    text: str  # on one line, and cut to what surrounds the match
    created_at: int
    deleted: bool
    passage_id: int | None = None

    def as_object(self) -> dict[str, Any]:
        return {key: value for key, value in self._asdict().items() if key != "passage_id"}


class _Searched(NamedTuple):
    id: str
    name: str
    deleted: bool
    created_at: int
    title: str | None
    branches: str | None


def search(
    core: Core, text: str, *, project_id: str | None, deleted: bool, limit: int
) -> tuple[list[Hit], list[str]]:
    """Bring the index up to date and look in it. Returns the hits, and notes on what is missing."""
    _as_query(text)
    sessions = _sessions(project_id, deleted)

    def attempt() -> tuple[list[Hit], list[str]]:
        notes = _index(core, lambda session_id, _: session_id in sessions)
        hits = _find(core, text, sessions, limit + 1)
        more = [f"there are more than {limit} hits; these are the latest"] * (len(hits) > limit)
        return hits[:limit], notes + more

    with suppress(IndexDiscarded):
        return attempt()
    return attempt()


def index_everything(core: Core) -> list[str]:
    """Bring the whole index up to date. Returns notes on what could not be read."""
    return _index(core, lambda session_id, host: True)


def _index(core: Core, wanted: Callable[[str, str], bool]) -> list[str]:
    notes = catch_up(core, wanted, slow=True)
    add_files_in_progress(core, wanted)
    return notes


def find_indexed(core: Core, text: str) -> list[Hit]:
    """Look in the index as it is, trash included. This is quick enough for every key."""
    return _find(core, text, _sessions(None, True), DEFAULT_LIMIT)


def conversation_around(core: Core, hit: Hit) -> list[Passage]:
    """The prompts and replies on both sides of a hit, with the hit's own passage among them."""
    with open_index(core.paths) as index:
        passages = index.around(hit.session_id, hit.created_at, _MESSAGES_AROUND)
        own = index.passage(hit.passage_id) if hit.passage_id else None
    if own and own.session_id == hit.session_id and own not in passages:
        passages = sorted([*passages, own], key=lambda passage: (passage.created_at, passage.id))
    return passages


def _as_query(text: str) -> str:
    if not (query := searchable(text).strip()):
        raise UsageError("there is no text to search for")
    if len(query) > _LONGEST_QUERY:
        raise UsageError(f"the text to search for has at most {_LONGEST_QUERY} characters")
    return query


def _sessions(project_id: str | None, deleted: bool) -> dict[str, _Searched]:
    phases = sql_list([Phase.LIVE, *DELETED_PHASES * deleted])
    rows = db.execute_sql(_SESSIONS.format(phases=phases), [project_id])
    return {row[0]: _Searched(*row) for row in rows}


def _find(core: Core, text: str, sessions: Mapping[str, _Searched], limit: int) -> list[Hit]:
    """The hits in names, and then the others, newest first."""
    query = _as_query(text)
    named = list(islice(_in_names(query, sessions), limit))
    with open_index(core.paths) as index:
        passages = list(islice(index.find(query, sessions), limit - len(named)))
    passages.sort(key=lambda passage: -passage.created_at)
    return named + [_hit(passage, sessions[passage.session_id], query) for passage in passages]


def _in_names(query: str, sessions: Mapping[str, _Searched]) -> Iterator[Hit]:
    """One hit for each session whose name, title or branch holds the text."""
    pattern = pattern_of(query)
    for session in sessions.values():
        names = [session.name, session.title or "", *(session.branches or "").split()]
        if name := next(filter(pattern.search, map(searchable, names)), None):
            deleted = bool(session.deleted)
            yield Hit(session.id, session.name, "name", name, session.created_at, deleted)


def _hit(passage: Passage, session: _Searched, query: str) -> Hit:
    text = passage.text
    if passage.kind != "file" and (found := pattern_of(query).search(text)):
        is_short = len(text) <= _BEFORE + _AFTER
        start, end = 0 if is_short else max(found.start() - _BEFORE, 0), found.end() + _AFTER
        end = len(text) if is_short else end
        cut = "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
        text = cut.replace("\n", " ").replace("\t", " ")
    named = session.id, session.name
    return Hit(*named, passage.kind, text, passage.created_at, bool(session.deleted), passage.id)
