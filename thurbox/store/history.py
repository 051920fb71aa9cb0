"""How much of what is over and done with the store keeps.

The bounds are counts, not ages, so that no wrong clock can erase anything.
"""

from typing import NamedTuple

from thurbox.model import OPEN_IN_QUEUE, PromptStatus
from thurbox.store.database import DAY, db, now, sql_list
from thurbox.store.events import NEWS, Event
from thurbox.store.values import get_value

TIDIED_AT = "tidied_at"


class Bound(NamedTuple):
    table: str
    rows: int
    finished: str = "1"
    latest_by: str = "rowid"


# A flood of other prompts must not push out one that a retry, a waiter or the operator asks for.
_ASKED_FOR = f"(key NOT NULL OR wants_reply OR status = '{PromptStatus.UNCONFIRMED}')"
_EMPTY = "id NOT IN (SELECT project_id FROM session)"
# However busy the others have been, the digest must still tell what became of each session.
_LATEST_NEWS = f"""SELECT max(id) FROM event WHERE kind IN {sql_list(NEWS)}
    AND session_id IN (SELECT id FROM session) GROUP BY session_id, kind"""

BOUNDS = (
    Bound("event", 20_000, f"id NOT IN ({_LATEST_NEWS})"),
    Bound("prompt", 5000, f"open = 0 AND {_ASKED_FOR}"),
    Bound("prompt", 2000, f"open = 0 AND NOT {_ASKED_FOR}"),
    Bound("message", 5000, "read_at NOT NULL", "read_at"),
    Bound("schedule", 1000, "status != 'pending'", "scheduled_at"),
    Bound("request", 1000, "status != 'pending'"),
    Bound("queue_entry", 1000, f"status NOT IN {sql_list(OPEN_IN_QUEUE)}"),
    Bound("check_result", 1000, latest_by="created_at"),
    Bound("former_name", 5000),
    Bound("project", 100, f"deleted_at NOT NULL AND {_EMPTY}", "deleted_at"),
)


def trim_history() -> None:
    """Delete the oldest finished rows of each table that is over its bound."""
    for table, rows, finished, latest_by in BOUNDS:
        excess = f"""SELECT rowid FROM {table} WHERE {finished}
            ORDER BY {latest_by} DESC LIMIT -1 OFFSET {rows}"""
        # Looking takes no lock, and mostly there is nothing to do.
        if db.execute_sql(f"SELECT EXISTS ({excess})").fetchone()[0]:
            db.execute_sql(f"DELETE FROM {table} WHERE rowid IN ({excess})")


def is_tidying_overdue() -> bool:
    """Whether no tick has tidied up for a day, as when the dashboard is never opened."""
    first_use = Event.select(Event.created_at).order_by(Event.id)
    return bool(abs(now() - (get_value(TIDIED_AT) or first_use.scalar() or now())) > DAY)
