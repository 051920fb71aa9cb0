"""What the verbs that take several sessions share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from thurbox.cli.framework import core, find
from thurbox.cli.output import show
from thurbox.errors import Requested, expected

if TYPE_CHECKING:
    from thurbox.store.sessions import Session


def find_all(refs: Sequence[str], *, deleted: bool = False) -> list[Session]:
    """The sessions that the REFs name, each once. A mistake is found before anything is done."""
    return list({row.id: row for row in (find(ref, deleted=deleted) for ref in refs)}.values())


def show_each(
    sessions: Sequence[Session],
    done: str,
    act: Callable[[Session], Mapping[str, Any]],
    naming_keys: tuple[str, str] = ("session_id", "session_name"),
) -> int:
    """Act on each session, whatever became of the others, and print a row for each.

    `done` is the key that says whether it worked. Returns the exit code.
    """
    rows = {}
    # The caller's own session is last, as ending that may end this program.
    for session in sorted(sessions, key=lambda session: session.id == core().caller_id):
        row = dict(zip(naming_keys, (session.id, session.name), strict=True))
        outcome: Mapping[str, Any]
        try:
            outcome = act(session)
        except Requested as requested:
            outcome = requested.result
        except Exception as error:
            if (cause := expected(error)) is None:
                raise
            outcome = {"error": str(cause)}
        rows[session.id] = {done: False, **row, "error": None, **outcome}
    asked = ["request_id"] * any("request_id" in row for row in rows.values())
    columns = (naming_keys[1], done, *asked, "error")
    show([rows[session.id] for session in sessions], columns=columns)
    return 1 if any(row["error"] for row in rows.values()) else 0
