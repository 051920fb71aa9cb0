"""What follows the clock: reading conversations, for activity and search, and ending snoozes."""

import time
from functools import partial

from thurbox.ops.core import Core
from thurbox.ops.runtime.background import Background
from thurbox.ops.state.indexing import follow_conversations
from thurbox.ops.state.snoozing import end_expired_snoozes
from thurbox.store.pending import Pending

_BUSY_SECONDS, _RESTING_SECONDS = 3, 120
_SNOOZE_SECONDS = 5


class Follower:
    """Reads after each event, every few seconds while agents work, and otherwise now and then."""

    def __init__(self, core: Core, background: Background) -> None:
        self._core, self._background = core, background
        self._next_read = self._next_snooze_check = 0.0
        # Not at once: a dashboard is drawing its first frame, and most keepers are soon gone.
        self._next_full_read = time.monotonic() + _BUSY_SECONDS

    def tick(self, pending: Pending, *, has_remote_sessions: bool) -> None:
        moment = time.monotonic()
        if is_full := moment >= self._next_full_read:
            self._next_full_read = moment + _RESTING_SECONDS
        if is_full or pending.events or (pending.agents and moment >= self._next_read):
            self._next_read = moment + _BUSY_SECONDS
            read = partial(follow_conversations, self._core, slow=is_full)
            self._background.ensure("index", "reading conversations", partial(read, here=True))
            if has_remote_sessions:  # On a thread of its own, as a host may be slow.
                doing = "reading conversations on other hosts"
                self._background.ensure("index-remote", doing, partial(read, here=False))
        if moment >= self._next_snooze_check:
            self._next_snooze_check = moment + _SNOOZE_SECONDS
            self._background.here("ending snoozes", end_expired_snoozes)
