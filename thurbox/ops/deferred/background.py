"""Running a tick's slow work on threads, so that none of it holds up the next tick."""

import threading
import time
from collections import deque
from collections.abc import Callable

from thurbox.errors import ThurboxError
from thurbox.ops.core import Core
from thurbox.ops.log import logged
from thurbox.store.database import db

Work = Callable[[], object]

_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 1.0, 60.0


class Background:
    """Work with the same key never overlaps. The threads do not keep a program from quitting."""

    def __init__(self, core: Core, tell: Callable[[str], None] | None) -> None:
        self._core, self._tell = core, tell
        self._guard = threading.Lock()
        self._lines: dict[str, deque[tuple[str, Work]]] = {}
        self._retries: dict[str, tuple[float, float]] = {}  # by job: not before, and the pause

    @property
    def busy(self) -> bool:
        return bool(self._lines)

    def ensure(self, key: str, doing: str, work: Work) -> None:
        """Have it run once more from now, unless it has just failed."""
        if self._may_try(doing):
            self._add(key, doing, work, unless_waiting=True)

    def queue(self, key: str, doing: str, work: Work) -> None:
        """Run it after all the others with this key."""
        self._add(key, doing, work, unless_waiting=False)

    def here(self, doing: str, work: Work) -> None:
        """Run quick work on this thread, with the same care for its errors."""
        if self._may_try(doing):
            self._attempt(doing, work)

    def report(self, doing: str, problem: str) -> None:
        with logged(self._core, doing, self._tell):
            raise ThurboxError(problem)

    def _may_try(self, doing: str) -> bool:
        return time.monotonic() >= self._retries.get(doing, (0, 0))[0]

    def _add(self, key: str, doing: str, work: Work, *, unless_waiting: bool) -> None:
        with self._guard:
            line = self._lines.get(key)
            if line is None:
                self._lines[key] = deque([(doing, work)])
                threading.Thread(target=self._drain, args=[key], name=key, daemon=True).start()
            elif not (unless_waiting and any(doing == waiting for waiting, _ in line)):
                line.append((doing, work))

    def _drain(self, key: str) -> None:
        while True:
            with self._guard:
                if not self._lines[key]:
                    del self._lines[key]
                    break
                doing, work = self._lines[key].popleft()
            self._attempt(doing, work)
        db.close()

    def _attempt(self, doing: str, work: Work) -> None:
        pause = self._retries.get(doing, (0, 0))[1]
        # The operator hears of a failure once, not at every retry.
        with logged(self._core, doing, None if pause else self._tell):
            work()
            self._retries.pop(doing, None)
            return
        pause = min(max(pause * 2, _FIRST_RETRY_SECONDS), _LAST_RETRY_SECONDS)
        self._retries[doing] = (time.monotonic() + pause, pause)
