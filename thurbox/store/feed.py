"""Notice that anyone, this process included, has changed the store."""

import sqlite3

from thurbox.store.database import BUSY_SECONDS, db

POLL_SECONDS = 0.025


class ChangeFeed:
    """Has a connection of its own that never writes, since `data_version` misses those writes."""

    def __init__(self) -> None:
        self._connection = sqlite3.connect(db.database, BUSY_SECONDS, check_same_thread=False)
        self._version: int | None = None

    def changed(self) -> bool:
        """Whether there was a commit since the last call. True the first time."""
        previous = self._version
        (self._version,) = self._connection.execute("PRAGMA data_version").fetchone()
        return bool(self._version != previous)

    def close(self) -> None:
        self._connection.close()
