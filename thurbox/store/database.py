"""Opening the store. One process has one store; each of its threads has its own connection."""

import json
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, cast, overload

import peewee

from thurbox.config.atomic import replace_file
from thurbox.config.paths import Paths
from thurbox.errors import ThurboxError
from thurbox.store.locks import FileLock

MIGRATIONS = Path(__file__).with_name("migrations")
BUSY_SECONDS = 15
_IMPATIENT_MS = 500
RESERVE_BYTES = 1024 * 1024
DAY = 24 * 3600 * 1000
_PRAGMAS = {
    "foreign_keys": 1,
    "synchronous": "full",
    "journal_size_limit": 4 * 1024 * 1024,  # Or the log stays as large as its largest burst.
    "cache_size": -128,  # KiB. Every thread has its own, and anyone's commit empties it.
}


class _Database(peewee.SqliteDatabase):
    def _connect(self) -> Any:
        # SQLite would take an empty or missing file for a new store, and drop its log.
        path = Path(self.database)
        if not path.exists() or path.stat().st_size == 0:
            raise _damaged(path)
        return super()._connect()  # type: ignore[misc]

    def begin(self, lock_type: str | None = None) -> None:
        # SQLite's waiters form no queue, so in a crowd one can be passed over until it times out.
        while True:
            before = self.data_version
            try:
                return super().begin(lock_type)
            except peewee.OperationalError:
                if self.data_version == before:
                    raise


db: peewee.SqliteDatabase = _Database(None, lock_type="IMMEDIATE")


class Model(peewee.Model):
    class Meta:
        database = db
        legacy_table_names = False
        # A row read a moment ago must not overwrite what another process changed since.
        only_save_dirty = True


class JSONField(peewee.Field):
    """A column that holds JSON.

    peewee's own refuses an SQLite before 3.38, such as that of Ubuntu 22.04 or RHEL 9.
    """

    field_type = "TEXT"

    def db_value(self, value: Any) -> str | None:
        return None if value is None else json.dumps(value, separators=(",", ":"))

    def python_value(self, value: str | None) -> Any:
        return None if value is None else json.loads(value)


_Value = TypeVar("_Value", bound=StrEnum | None)


class EnumField(peewee.Field, Generic[_Value]):
    """A text column that reads as a member of an enum."""

    field_type = "TEXT"

    def __init__(self, enum: type[_Value], **options: Any) -> None:
        super().__init__(**options)
        self._members = {str(member): member for member in cast(type[StrEnum], enum)}

    def python_value(self, value: Any) -> Any:
        # A newer thurbox may store a value that this one lacks. That stays text, and equals none.
        return self._members.get(value, value)

    if TYPE_CHECKING:  # peewee's Field is generic only in its stubs.

        @overload
        def __get__(self, instance: None, owner: Any) -> Self: ...
        @overload
        def __get__(self, instance: object, owner: Any) -> _Value: ...
        def __get__(self, instance: object, owner: Any) -> Self | _Value: ...
        def __set__(self, instance: object, value: _Value) -> None: ...


def sql_list(members: Iterable[StrEnum]) -> str:
    """What follows `IN` in plain SQL."""
    return "({})".format(", ".join(f"'{member}'" for member in sorted(members)))


def now() -> int:
    """Unix milliseconds, the unit of every stored time."""
    return time.time_ns() // 1_000_000


@cache  # An upgrade may swap the folder under a running program.
def latest_version() -> int:
    """The store format that this thurbox writes: the number of its last migration."""
    return max(int(name[:4]) for name in os.listdir(MIGRATIONS) if name[:4].isdigit())


def open_store(paths: Paths) -> None:
    """Connect to the store, after creating or migrating it if need be."""
    path = paths.database
    if not path.exists():
        paths.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(paths.locks / "schema").held():
            if not path.exists():
                _create(paths)
    db.init(str(path), pragmas=_PRAGMAS, timeout=BUSY_SECONDS)
    if _version(path) < latest_version():
        with FileLock(paths.locks / "schema").held():
            _migrate(db)


@contextmanager
def short_busy_timeout() -> Iterator[None]:
    """Give up soon on a locked store, for a write that is not worth waiting for."""
    db.pragma("busy_timeout", _IMPATIENT_MS)
    try:
        yield
    finally:
        db.pragma("busy_timeout", BUSY_SECONDS * 1000)


def release_reserve(paths: Paths) -> None:
    """Give back the space kept aside so that the store still opens on a full disk."""
    _reserve(paths).unlink(missing_ok=True)


def keep_reserve(paths: Paths) -> None:
    """Set some disk space aside, so that the store can still be opened on a full disk."""
    if not _reserve(paths).exists():
        with suppress(OSError):
            # Random, because a compressing file system stores zeros in no space at all.
            replace_file(_reserve(paths), os.urandom(RESERVE_BYTES))


def _reserve(paths: Paths) -> Path:
    return paths.data_dir / "state.reserve"


def _version(path: Path) -> int:
    version: int = db.user_version
    if version == 0:
        raise _damaged(path)
    if version > latest_version():
        raise ThurboxError(
            f"{path} was written by a newer thurbox (format {version}; this one reads up to "
            f"{latest_version()}) and was left as it is; upgrade thurbox"
        )
    return version


def _damaged(path: Path) -> ThurboxError:
    return ThurboxError(f"{path} is damaged and was left as it is; restore it, or move it away")


def _create(paths: Paths) -> None:
    """Build the store under another name, so that state.db never exists half made."""
    path = paths.database
    paths.data_dir.chmod(0o700)
    if (log := Path(f"{path}-wal")).exists() and log.stat().st_size:
        raise ThurboxError(f"{path} is missing but {log.name} is not; move that away too")
    draft = path.with_name("state.draft")
    fresh = peewee.SqliteDatabase(str(draft), pragmas={"synchronous": "off"})
    try:
        replace_file(draft, b"")
        _migrate(fresh)
        fresh.journal_mode = "wal"
        fresh.close()
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        fresh.close()
        for leftover in paths.data_dir.glob(f"{draft.name}*"):
            leftover.unlink()
    keep_reserve(paths)


def _migrate(database: peewee.SqliteDatabase) -> None:
    from playhouse.migrations import Runner

    with database.atomic("IMMEDIATE"):
        if database.user_version < latest_version():
            Runner(database, str(MIGRATIONS)).up()
            database.user_version = latest_version()
