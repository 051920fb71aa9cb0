"""Sleeping until a file in the data folder is written: waking up is most of what idling costs.

watchfiles is no help here, as it polls its own queue.
"""

import ctypes
import os
import select
import sys
import time
import weakref
from pathlib import Path

from thurbox.store.feed import POLL_SECONDS, QUIET_AFTER_SECONDS, QUIET_POLL_SECONDS

_IN_MODIFY = 2
_LONGEST_SLEEP_SECONDS = 5.0
_COMMIT_SECONDS = 0.005


class Doorbell:
    """Without Linux's inotify, or once a user has run out of it, it sleeps a short while."""

    def __init__(self, folder: Path) -> None:
        self._descriptor = self._watch = -1
        if sys.platform == "linux":
            self._libc = ctypes.CDLL(None)
            self._descriptor = self._libc.inotify_init1(os.O_CLOEXEC)
            self._watch = self._libc.inotify_add_watch(self._descriptor, bytes(folder), _IN_MODIFY)
        self._events = select.poll()
        if self._watch >= 0:
            self._events.register(self._descriptor, select.POLLIN)
        self._rang_at = time.monotonic()
        if self._descriptor >= 0:
            weakref.finalize(self, os.close, self._descriptor)

    def pause(self, *, had_news: bool) -> None:
        """A commit shows only some time after its last write, so each ring begins some polling."""
        if self._rings_within(0) or had_news:
            self._rang_at = time.monotonic()
        if time.monotonic() - self._rang_at < QUIET_AFTER_SECONDS:
            time.sleep(POLL_SECONDS)
        elif self._rings_within(_LONGEST_SLEEP_SECONDS if self._watch >= 0 else QUIET_POLL_SECONDS):
            self._rang_at = time.monotonic()
            time.sleep(_COMMIT_SECONDS)

    def interrupt(self) -> None:
        """From another thread, and for good."""
        if (watch := self._watch) >= 0:
            self._watch = -1
            self._libc.inotify_rm_watch(self._descriptor, watch)

    def _rings_within(self, seconds: float) -> bool:
        return bool(self._events.poll(seconds * 1000) and os.read(self._descriptor, 1 << 16))
