"""Finding out whether an attach has left a draft in an agent's input box.

An attached terminal sends its keys straight to tmux, so thurbox sees only their traces.
"""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from thurbox.errors import ThurboxError
from thurbox.model import BETWEEN_TURNS, State
from thurbox.ops.agents import agent_of
from thurbox.ops.core import Core
from thurbox.ops.log import logged
from thurbox.ops.refs import reloaded
from thurbox.ops.state.refresh import refresh, refresh_one
from thurbox.ops.state.turns import Turns, note_typing, turns
from thurbox.store.database import db
from thurbox.store.sessions import Session
from thurbox.tmux.attach import cursor_column, last_key_time
from thurbox.tmux.windows import capture

_LOOK_SECONDS = 0.2
_COMPARED_LINES = 200
_COMPARED_CHARACTERS = 1000  # of the end of a screen, whose top a new width moves


class _Snapshot(NamedTuple):
    turns: Turns
    words: str  # the end of the screen without spaces and frames, which resizing redraws
    column: int | None  # of the cursor, if the agent is at its prompt


@contextmanager
def noting_drafts(core: Core, session: Session) -> Iterator[None]:
    """Wrap an attach. If it may have left a draft that no rule can read, record that."""
    agent = agent_of(core, session)
    if not agent.reports or agent.rules.get("draft"):
        yield
        return
    before, keys = _snapshot(core, session), KeyWatcher(core, session)
    keys.start()
    try:
        yield
    finally:
        keys.stop()
        after = _snapshot(core, session)
        # With no turn, the agent printed nothing by itself, and any change is the operator's.
        had_no_turn = before.turns == after.turns and before.column is not None
        has_moved = None not in (before.column, after.column) and before.column != after.column
        has_typed = keys.typed_in_turn == after.turns.started
        if after.words != before.words and (had_no_turn or has_moved or has_typed):
            note_typing(core, session.id)


class KeyWatcher(threading.Thread):
    """Finds the last turn after whose start a key was pressed, other than to answer a dialog."""

    def __init__(self, core: Core, session: Session) -> None:
        super().__init__(daemon=True)
        self._core, self._session = core, session
        self._is_over = threading.Event()
        self.typed_in_turn: int | None = None

    def stop(self) -> None:
        self._is_over.set()
        self.join()

    def run(self) -> None:
        with logged(self._core, "watching an attach"), db.connection_context():
            self._watch(reloaded(self._session))

    def _watch(self, session: Session) -> None:
        tmux = self._core.tmux(session.host)
        last_turn, last_key, was_blocked, suspected = None, None, False, None
        while not self._is_over.wait(_LOOK_SECONDS):
            # The key first, so that the turn which an Enter starts is seen no later than it is.
            key = last_key_time(tmux, session.id)
            refresh_one(self._core, session)
            turn = turns(session.id).started
            # Believed only while it is still attached, or it was the key that leaves.
            if key is not None and suspected == turn:
                self.typed_in_turn = turn
            is_new = None not in (key, last_key) and key != last_key
            suspected = turn if is_new and turn == last_turn and not was_blocked else None
            if turn != last_turn:
                key = last_key_time(tmux, session.id)
            last_turn, last_key, was_blocked = turn, key, session.state == State.BLOCKED


def _snapshot(core: Core, session: Session) -> _Snapshot:
    refresh(core, [session])
    tmux, screen, column = core.tmux(session.host), "", None
    with suppress(ThurboxError):  # Its window may have gone meanwhile.
        screen = capture(tmux, session.id, _COMPARED_LINES)
        column = cursor_column(tmux, session.id) if session.state in BETWEEN_TURNS else None
    words = re.sub(r"[\s\u2500-\u259f=_|+-]", "", screen)[-_COMPARED_CHARACTERS:]
    return _Snapshot(turns(session.id), words, column)
