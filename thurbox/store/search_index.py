"""The search index: an FTS5 database beside the store.

It has a file of its own, so that filling it wakes no dashboard and holds up no writer. It is only
a copy, so a damaged one is thrown away.
"""

import hashlib
import re
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import product
from pathlib import Path
from typing import NamedTuple

from thurbox.config.paths import Paths
from thurbox.errors import ThurboxError
from thurbox.store.locks import FileLock

_FORMAT = 1
_BUSY_SECONDS = 60
_TRIGRAM_SQLITE = (3, 34)
_MOST_TRIGRAMS = 24  # More would hardly narrow a search, and each costs a look-up.
_RARE = 2000  # occurrences

# The FTS5 table records only which passages hold which three characters. That keeps it small, and
# the few passages that it names are then read. Two spaces are added to each, so that every
# character begins a trigram.
_SCHEMA = f"""
BEGIN;
CREATE TABLE passage (id INTEGER PRIMARY KEY, session_id TEXT NOT NULL, digest BLOB NOT NULL,
    kind TEXT NOT NULL, created_at INTEGER NOT NULL, text TEXT NOT NULL,
    UNIQUE (session_id, digest));
CREATE VIRTUAL TABLE trigrams USING fts5 (text, content = '', tokenize = trigram, detail = none,
    columnsize = 0);
CREATE VIRTUAL TABLE occurrence USING fts5vocab (trigrams, instance);
CREATE TRIGGER added AFTER INSERT ON passage BEGIN
    INSERT INTO trigrams (rowid, text) VALUES (new.id, new.text || '  ');
END;
CREATE TRIGGER removed AFTER DELETE ON passage BEGIN
    INSERT INTO trigrams (trigrams, rowid, text) VALUES ('delete', old.id, old.text || '  ');
END;
CREATE TABLE progress (session_id TEXT PRIMARY KEY, stamp TEXT, conversation_id TEXT, path TEXT,
    bytes_read INTEGER, mark INTEGER, checkpoint_id INTEGER, failed_at INTEGER, failure TEXT);
PRAGMA user_version = {_FORMAT};
COMMIT;
"""
_COLUMNS = "passage.id, session_id, kind, created_at, passage.text"


class Passage(NamedTuple):
    """A prompt, a reply or the path of a changed file."""

    id: int  # Higher ones were indexed later.
    session_id: str
    kind: str
    created_at: int
    text: str


class NewPassage(NamedTuple):
    kind: str
    created_at: int
    text: str
    occasion: str = ""  # tells it from the same text at another time


class Progress(NamedTuple):
    """How much of a session the index holds."""

    session_id: str
    stamp: str | None = None  # While the session's stamp is this, there is nothing more to read.
    conversation_id: str | None = None
    path: str | None = None  # of that conversation's file
    bytes_read: int = 0
    mark: int = 0  # a checksum of the last of those bytes
    checkpoint_id: int = 0
    failed_at: int | None = None
    failure: str | None = None


class SearchIndex:
    """One thread's connection to the index."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    @contextmanager
    def writing(self) -> Iterator[None]:
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield

    # Filling

    def progress(self) -> dict[str, Progress]:
        return {row[0]: Progress(*row) for row in self._db.execute("SELECT * FROM progress")}

    def add(self, progress: Progress, passages: Iterable[NewPassage]) -> None:
        """Store passages, but none twice, and the progress that they make. Call in `writing`."""
        rows = ((progress.session_id, _digest(p), p.kind, p.created_at, p.text) for p in passages)
        self._db.executemany("INSERT OR IGNORE INTO passage VALUES (NULL, ?, ?, ?, ?, ?)", rows)
        self._db.execute("REPLACE INTO progress VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", progress)

    def erase(self, session_ids: Collection[str]) -> None:
        """Remove all of these sessions' text, and leave no trace of it in the files."""
        ids = [[session_id] for session_id in session_ids]
        with self.writing():
            removed = self._db.executemany("DELETE FROM passage WHERE session_id = ?", ids).rowcount
            self._db.executemany("DELETE FROM progress WHERE session_id = ?", ids)
            if removed:  # FTS5 only marks what is deleted, until its segments are merged.
                self._db.execute("INSERT INTO trigrams (trigrams) VALUES ('optimize')")
        self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    # Reading

    def find(self, text: str, session_ids: Collection[str]) -> Iterator[Passage]:
        """Yield these sessions' passages that hold the text in any case, the last indexed first."""
        values: list[str]
        source, order = "passage", "id"
        if len(text) >= 3:
            source = "trigrams JOIN passage ON passage.id = trigrams.rowid"
            order, condition, values = "trigrams.rowid", "trigrams MATCH ?", [_trigrams(text)]
        elif (ids := self._holding_if_rare(text)) is not None:
            condition, values = f"id IN ({', '.join(map(str, ids))})", []
        else:  # It is so common that reading from the newest on soon finds enough.
            values = _like_patterns(text)
            condition = " OR ".join([r"text LIKE ? ESCAPE '\'"] * len(values))
        self._db.create_function("is_wanted", 1, frozenset(session_ids).__contains__)
        query = f"""SELECT {_COLUMNS} FROM {source}
            WHERE ({condition}) AND is_wanted(session_id) ORDER BY {order} DESC"""
        pattern = pattern_of(text)
        with closing(self._db.execute(query, values)) as rows:
            yield from (Passage(*row) for row in rows if pattern.search(row[-1]))

    def _holding_if_rare(self, text: str) -> list[int] | None:
        """The ids of the passages that hold one or two characters, unless there are many."""
        start = "".join(c.casefold() if len(c.casefold()) == 1 else c for c in text)
        query = "SELECT doc FROM occurrence WHERE term >= ? AND term <= ? LIMIT ?"
        rows = self._db.execute(query, [start, start + "\U0010ffff" * 2, _RARE]).fetchall()
        return [row[0] for row in rows] if len(rows) < _RARE else None

    def around(self, session_id: str, moment: int, count: int) -> list[Passage]:
        """Up to `count` of a session's prompts and replies on each side of a moment, in order."""
        select = f"SELECT {_COLUMNS} FROM passage WHERE session_id = ? AND kind != 'file'"
        before = f"{select} AND created_at < ? ORDER BY created_at DESC, id DESC LIMIT ?"
        after = f"{select} AND created_at >= ? ORDER BY created_at, id LIMIT ?"
        earlier, later = (
            self._db.execute(query, [session_id, moment, count]).fetchall()
            for query in (before, after)
        )
        return [Passage(*row) for row in [*reversed(earlier), *later]]

    def passage(self, passage_id: int) -> Passage | None:
        row = self._db.execute(f"SELECT {_COLUMNS} FROM passage WHERE id = ?", [passage_id])
        return next(map(Passage._make, row), None)


def pattern_of(text: str) -> re.Pattern[str]:
    """What a search for this text matches."""
    return re.compile(re.escape(text), re.IGNORECASE)


def index_path(paths: Paths) -> Path:
    return paths.data_dir / f"search-{_FORMAT}.db"


def is_supported() -> bool:
    return sqlite3.sqlite_version_info >= _TRIGRAM_SQLITE


@contextmanager
def open_index(paths: Paths) -> Iterator[SearchIndex]:
    """Connect to the index, after creating it if need be."""
    if not is_supported():
        raise ThurboxError(f"search needs SQLite 3.34, but Python has {sqlite3.sqlite_version}")
    path = index_path(paths)
    try:
        with closing(
            sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None)
        ) as connection:
            if not _is_made(connection):
                with FileLock(paths.locks / "search-schema").held():
                    if not _is_made(connection):
                        path.chmod(0o600)
                        connection.execute("PRAGMA journal_mode = wal")
                        connection.executescript(_SCHEMA)
            connection.execute("PRAGMA synchronous = normal")
            connection.execute("PRAGMA secure_delete = on")
            yield SearchIndex(connection)
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            for file in path.parent.glob(f"{path.name}*"):
                file.unlink(missing_ok=True)
            raise IndexDiscarded("the search index was damaged, and is being made again") from None
        raise ThurboxError(f"cannot use the search index {path}: {error}") from None


class IndexDiscarded(ThurboxError):
    """The index was damaged and has been removed. The next use makes a new one."""


def _is_made(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("PRAGMA user_version").fetchone()[0])


def _digest(passage: NewPassage) -> bytes:
    identity = f"{passage.kind}\0{passage.occasion}\0{passage.text}"
    return hashlib.blake2b(identity.encode(), digest_size=8).digest()


def _trigrams(text: str) -> str:
    """An FTS5 query for the passages that have the text's runs of three characters."""
    runs = list(dict.fromkeys(text[start : start + 3] for start in range(len(text) - 2)))
    chosen = runs[:: 1 + len(runs) // _MOST_TRIGRAMS]
    return " AND ".join('"{}"'.format(run.replace('"', '""')) for run in chosen)


def _like_patterns(text: str) -> list[str]:
    """LIKE patterns for a very short text. LIKE knows the other case only of ASCII letters."""
    cases = ([c] if c.isascii() else {c, c.lower(), c.upper()} for c in text)
    spellings = ("".join(spelling) for spelling in product(*cases))
    return ["%{}%".format(re.sub(r"([\\%_])", r"\\\1", spelling)) for spelling in spellings]
