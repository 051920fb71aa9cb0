"""Sums of tokens and cost, by session, task, project, model or day."""

from datetime import date, datetime, time
from typing import Literal, NamedTuple, get_args

from thurbox.store.database import db
from thurbox.store.usage import NANODOLLARS, QUARTER_MS

By = Literal["session", "task", "project", "model", "day"]
GROUPINGS: tuple[By, ...] = get_args(By)

# For each grouping: what tells its rows apart, and what they are called.
_KEYS = {
    "session": ("spender.session_id", "coalesce(session.name, spender.name)"),
    "task": ("spender.task_id", "CAST(spender.task_id AS TEXT)"),
    "project": (
        "coalesce(session.project_id, spender.project_id)",
        "coalesce(project.name, spender.project)",
    ),
    "model": ("used.model", "used.model"),
    "day": ("date(since / 1000, 'unixepoch', 'localtime')",) * 2,
}
# Whole quarters of an hour are summed already. Only the one that `since` falls in is not.
_USED = """SELECT since, spender_id, model, input, output, cache_read, cache_write,
        nanodollars, unpriced FROM usage_total WHERE since >= :whole AND answers > 0
    UNION ALL SELECT at, spender_id, model, input, output, cache_read, cache_write,
        coalesce(nanodollars, 0), nanodollars IS NULL
    FROM usage_answer WHERE at >= :since AND at < :whole"""


class Total(NamedTuple):
    key: str
    id: str | int  # of the session, task or project; otherwise the key again
    input_tokens: int  # less those that were read from the cache or written to it
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    cost_usd: float | None  # None if the price of any of it is unknown
    priced_usd: float  # the part whose price is known
    subscription_usd: float  # the part of that which is an estimate of value, not money spent

    @property
    def tokens(self) -> int:
        return sum(self[2:6])


def totals(by: By, since: int = 0) -> list[Total]:
    """The totals since a time: days in their order, and all else dearest first."""
    identity, key = _KEYS[by]
    part = identity if by == "day" else "model" if by == "model" else "0"
    order = "1" if by == "day" else "8 DESC, 4 DESC, 1"
    # Summing comes before the joins, which then meet a few rows instead of all.
    query = f"""SELECT {key}, {identity}, sum(input), sum(output), sum(cache_read),
            sum(cache_write), sum(unpriced), sum(nanodollars), sum(nanodollars * on_subscription)
        FROM (SELECT min(since) AS since, spender_id, model, sum(input) AS input,
                sum(output) AS output, sum(cache_read) AS cache_read,
                sum(cache_write) AS cache_write, sum(nanodollars) AS nanodollars,
                sum(unpriced) AS unpriced
            FROM ({_USED}) GROUP BY spender_id, {part} || '') AS used
        JOIN spender ON spender.id = spender_id
        LEFT JOIN session ON session.id = spender.session_id
        LEFT JOIN project ON project.id = coalesce(session.project_id, spender.project_id)
        WHERE {identity} NOT NULL GROUP BY 2 ORDER BY {order}"""
    whole = -(-since // QUARTER_MS) * QUARTER_MS
    found = []
    for *named, unpriced, cost, included in db.execute_sql(query, {"since": since, "whole": whole}):
        priced = cost / NANODOLLARS
        found.append(
            Total._make([*named, None if unpriced else priced, priced, included / NANODOLLARS])
        )
    return found


def start_of(day: date) -> int:
    return round(datetime.combine(day, time()).timestamp() * 1000)


def cost_today() -> float:
    """What has been counted since local midnight, as far as prices are known."""
    query = "SELECT total(nanodollars) FROM usage_total WHERE since >= ?"
    return float(db.execute_sql(query, (start_of(date.today()),)).fetchone()[0]) / NANODOLLARS


def skipped_lines() -> list[tuple[str, int]]:
    """The name of each session with transcript lines that could not be counted, and how many."""
    query = """SELECT coalesce(session.name, spender.name), skipped_lines FROM spender
        LEFT JOIN session ON session.id = session_id WHERE skipped_lines > 0 ORDER BY spender.id"""
    return list(db.execute_sql(query))
