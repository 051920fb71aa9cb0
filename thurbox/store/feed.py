"""Notice that anyone, this process included, has changed the store."""

import sqlite3
import time

from thurbox.store.database import BUSY_SECONDS, db

POLL_SECONDS = 0.025
# Waking up is most of what an idle dashboard costs, so a quiet store is asked less often.
QUIET_AFTER_SECONDS, _QUIET_POLL_SECONDS = 2.0, 0.07


class ChangeFeed:
    """Polls the store for commits.

    It has a connection of its own that never writes, since `data_version` misses a connection's own
    writes.
    """

    def __init__(self) -> None:
        self._connection = sqlite3.connect(
            db.database, timeout=BUSY_SECONDS, check_same_thread=False
        )
        self._version: int | None = None
        self._changed_at = 0.0

    def changed(self) -> bool:
        """Whether there was a commit since the last call. True the first time."""
        previous = self._version
        (self._version,) = self._connection.execute("PRAGMA data_version").fetchone()
        if self._version == previous:
            return False
        self._changed_at = time.monotonic()
        return True

    def pause(self) -> None:
        """Sleep until it is time to ask again."""
        quiet = time.monotonic() - self._changed_at > QUIET_AFTER_SECONDS
        time.sleep(_QUIET_POLL_SECONDS if quiet else POLL_SECONDS)

    def close(self) -> None:
        self._connection.close()
