"""Running a tick's slow work on threads, so that none of it holds up the next tick."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from thurbox.errors import ThurboxError
from thurbox.ops.core import Core
from thurbox.ops.log import explained, logged
from thurbox.store.database import db

Work = Callable[[], object]

MOST_WAITING = 10_000
_POOL_THREADS = 4
_FIRST_RETRY_SECONDS = 1.0
_LAST_RETRY_SECONDS, _LAST_QUICK_RETRY_SECONDS = 15.0, 2.0
_FORGET_SECONDS = 600.0
_GIVING_WAY_SECONDS = 3.0


@dataclass
class _Queue:
    waiting: deque[tuple[str, Work]] = field(default_factory=deque)
    running: list[str] = field(default_factory=list)
    threads: int = 0

    def awaits(self, doing: str) -> bool:
        return any(doing == waiting for waiting, _ in self.waiting)


class _Failure(NamedTuple):
    cause: str
    pause: float
    retry_at: float


class Background:
    """Runs jobs on threads, logs their errors, and lets one that fails rest before its next try.

    `doing` names a job, in words for the operator, and should name its session. The threads do not
    keep a program from quitting.
    """

    def __init__(self, core: Core, tell: Callable[[str], None] | None) -> None:
        self._core, self._tell = core, tell
        self._guard = threading.Lock()
        self._queues: dict[str, _Queue] = {}
        self._failures: dict[str, _Failure] = {}

    @property
    def busy(self) -> bool:
        return bool(self._queues)

    def ensure(self, key: str, doing: str, work: Work) -> None:
        """Have it run once more from now, after any other work with this key."""
        with self._guard:
            if self._may_try(doing) and not self._queue_for(key).awaits(doing):
                self._add(key, doing, work, 1)

    def queue(self, key: str, doing: str, work: Work) -> None:
        """Run it after all the others with this key, whatever became of them."""
        with self._guard:
            if len(self._queue_for(key).waiting) < MOST_WAITING:
                return self._add(key, doing, work, 1)
        return self._failed(doing, ThurboxError(f"skipped, as {MOST_WAITING} are waiting"), 0)

    def pool(self, key: str, doing: str, work: Work) -> None:
        """Run it beside a few others with this key, so that one that hangs holds up none."""
        with self._guard:
            if self._may_try(doing):
                jobs = self._queue_for(key)
                if not (doing in jobs.running or jobs.awaits(doing)):
                    self._add(key, doing, work, _POOL_THREADS)

    def here(self, doing: str, work: Work) -> None:
        """Run quick work on this thread, with the same care for its errors."""
        if self._may_try(doing):
            self._attempt(doing, work, _LAST_QUICK_RETRY_SECONDS)

    def once(self, doing: str, work: Work) -> None:
        """Run quick work on this thread, for a job that will not come round again."""
        self._attempt(doing, work, 0)

    def give_way_to(self, key_prefix: str) -> None:
        """Wait, but not for long, until the jobs whose keys begin like this have ended."""
        deadline = time.monotonic() + _GIVING_WAY_SECONDS
        while time.monotonic() < deadline:
            with self._guard:
                if not any(key.startswith(key_prefix) for key in self._queues):
                    return
            time.sleep(0.02)

    def _may_try(self, doing: str) -> bool:
        failure = self._failures.get(doing)
        return failure is None or time.monotonic() >= failure.retry_at

    def _queue_for(self, key: str) -> _Queue:
        return self._queues.setdefault(key, _Queue())

    def _add(self, key: str, doing: str, work: Work, most_threads: int) -> None:
        jobs = self._queues[key]
        jobs.waiting.append((doing, work))
        if jobs.threads < most_threads:
            threading.Thread(target=self._drain, args=[key, jobs], name=key, daemon=True).start()
            jobs.threads += 1

    def _drain(self, key: str, jobs: _Queue) -> None:
        while True:
            with self._guard:
                if not jobs.waiting:
                    jobs.threads -= 1
                    if not jobs.threads:
                        del self._queues[key]
                    break
                doing, work = jobs.waiting.popleft()
                jobs.running.append(doing)
            self._attempt(doing, work, _LAST_RETRY_SECONDS)
            jobs.running.remove(doing)
        db.close()

    def _attempt(self, doing: str, work: Work, longest_pause: float) -> None:
        try:
            work()
        except Exception as error:
            self._failed(doing, error, longest_pause)
        else:
            if doing in self._failures:
                with self._guard:
                    self._failures.pop(doing, None)

    def _failed(self, doing: str, error: Exception, longest_pause: float) -> None:
        cause, moment = explained(error), time.monotonic()
        with self._guard:
            recent = moment - _FORGET_SECONDS
            self._failures = {job: f for job, f in self._failures.items() if f.retry_at > recent}
            last = self._failures.get(doing)
            # The operator hears of a full disk once, not for every job and at every retry.
            is_new = not last and all(cause != other.cause for other in self._failures.values())
            pause = min(last.pause * 2 if last else _FIRST_RETRY_SECONDS, longest_pause)
            self._failures[doing] = _Failure(cause, pause, moment + pause)
        if not last or last.cause != cause:
            with logged(self._core, doing, self._tell if is_new else None):
                raise error
