"""File locks between processes and threads. The kernel drops one when its holder dies."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

DASHBOARD_LOCK = "dashboards"  # shared by all that are open
KEEPER_LOCK = "keeper"
TICK_LOCK = "tick"


class FileLock:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._descriptor: int | None = None

    @property
    def is_held(self) -> bool:
        """Whether this object holds the lock."""
        return self._descriptor is not None

    def acquire(self, *, wait: bool = True, shared: bool = False) -> bool:
        mode = (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB)
        descriptor = self._open()
        try:
            fcntl.flock(descriptor, mode)
        except BaseException as error:
            os.close(descriptor)
            if isinstance(error, BlockingIOError):
                return False
            raise
        self._descriptor = descriptor
        return True

    def _open(self) -> int:
        opening = partial(os.open, self.path, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            return opening()
        except FileNotFoundError:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            return opening()

    def release(self) -> None:
        if self._descriptor is not None:
            # A child between fork and exec shares the descriptor, so closing is not enough.
            fcntl.flock(self._descriptor, fcntl.LOCK_UN)
            os.close(self._descriptor)
            self._descriptor = None

    @contextmanager
    def held(self, *, wait: bool = True, shared: bool = False) -> Iterator[bool]:
        """Hold the lock for a block. Yields whether it was got, which it always is with `wait`."""
        try:
            yield self.acquire(wait=wait, shared=shared)
        finally:
            self.release()
