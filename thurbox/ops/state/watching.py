"""Waiting for the store to change, while the states of some sessions are kept fresh."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from contextvars import ContextVar

from thurbox.ops.core import Core
from thurbox.ops.installation import load_code
from thurbox.ops.keeper_launch import ensure_keeper
from thurbox.ops.state.journal import JournalWatcher
from thurbox.ops.state.refresh import refresh, refresh_one
from thurbox.store.feed import ChangeFeed
from thurbox.store.sessions import Session

LOOK_SECONDS = 0.5
# Called between looks. A server sets it to something that raises once its caller has gone.
interruption: ContextVar[Callable[[], None]] = ContextVar("interruption", default=lambda: None)


def changes(
    core: Core, sessions: Sequence[Session] | None, timeout: float | None
) -> Iterator[None]:
    """Yield at once, then after each change to the store, until the time is up.

    Meanwhile the states of `sessions` (of all, if None) are kept fresh.
    """
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    journal, next_look = JournalWatcher(core), 0.0
    with closing(ChangeFeed()) as feed:
        while True:
            if journal.has_grown() | (due := time.monotonic() >= next_look):
                if sessions and len(sessions) == 1:
                    refresh_one(core, sessions[0])
                else:
                    refresh(core, sessions)
            interruption.get()()
            if feed.changed():
                yield
            if due:
                ensure_keeper(core)
                next_look = time.monotonic() + LOOK_SECONDS
            if time.monotonic() >= deadline:
                return
            load_code("thurbox.agents")  # An upgrade may come before an agent has to be read.
            feed.pause()
