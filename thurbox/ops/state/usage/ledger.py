"""Storing answers, each once, however often and in however many transcripts it is written."""

from collections.abc import Sequence
from hashlib import blake2b

from thurbox.agents.usage import Answer, Tokens
from thurbox.ops.state.usage.prices import Price, Prices, price_list_version
from thurbox.store.database import DAY, db, now
from thurbox.store.sessions import Project, Session
from thurbox.store.usage import NANODOLLARS, Spender, UsageAnswer, UsageTotal
from thurbox.store.values import get_value, set_value

PRICED_WITH = "priced_with"
KEPT_ANSWERS = 300_000
# The answers before this time are in the totals, but can no longer be told from new ones.
_FORGOTTEN_BEFORE = "answers_forgotten_before"
_AT_A_TIME = 2000
_AMOUNTS = (
    *("model", "input", "output", "cache_read", "cache_write"),
    *("cache_write_1h", "web_searches", "speed", "nanodollars"),
)
# An answer is written again as it grows, so the largest is the true one.
_ADD = f"""INSERT INTO usage_answer (id, spender_id, is_inherited, at, {", ".join(_AMOUNTS)})
    VALUES (?, ?, ?, ?{", ?" * len(_AMOUNTS)})
    ON CONFLICT (id) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in _AMOUNTS)}
    WHERE excluded.input + excluded.output + excluded.cache_read + excluded.cache_write
        > input + output + cache_read + cache_write"""
# A fork may be counted before the session that it was made from.
_CLAIM = "UPDATE usage_answer SET spender_id = ?, is_inherited = 0 WHERE id = ? AND is_inherited"
_COSTS = f"""UPDATE session SET cost_usd = (
    SELECT CASE WHEN sum(answers) AND NOT sum(unpriced) THEN sum(nanodollars) / {NANODOLLARS}.0 END
    FROM usage_total JOIN spender ON spender.id = spender_id WHERE session_id = session.id)"""


def spender_of(session: Session) -> Spender:
    """A session's row in the ledger, with its present names. Call inside a transaction."""
    project = Project.select(Project.name).where(Project.id == session.project_id).scalar()
    names = {"name": session.name, "project_id": session.project_id, "project": project or ""}
    facts = {**names, "task_id": session.task_id, "agent": session.agent}
    Spender.insert(session_id=session.id, **facts).on_conflict(
        conflict_target=[Spender.session_id], update=facts
    ).execute()
    spender: Spender = Spender.get(Spender.session_id == session.id)
    return spender


def record(session: Session, answers: Sequence[Answer], prices: Sequence[Price]) -> None:
    """Store answers from a session's transcript, and its new cost. Call inside a transaction."""
    spender, added, own = spender_of(session), [], []
    horizon = get_value(_FORGOTTEN_BEFORE, 0)
    for answer, price in zip(answers, prices, strict=True):
        if answer.at < horizon:
            continue
        digest = blake2b(answer.id.encode(errors="replace"), digest_size=8).digest()
        key, is_inherited = int.from_bytes(digest, signed=True), answer.at < session.created_at
        extras = (answer.cache_write_1h, answer.web_searches, answer.speed, price.nanodollars)
        added.append(
            (key, spender.id, is_inherited, answer.at, answer.model, *answer.tokens, *extras)
        )
        own += [] if is_inherited else [(spender.id, key)]
    if db.cursor().executemany(_CLAIM, own).rowcount > 0:
        db.execute_sql(_COSTS)
    db.cursor().executemany(_ADD, added)
    db.execute_sql(f"{_COSTS} WHERE id = ?", (session.id,))


def excess_ends_at() -> int | None:
    """The start of the oldest day whose answers must be kept, if there are any before it."""
    times = UsageAnswer.select(UsageAnswer.at)
    last_kept = times.order_by(UsageAnswer.at.desc()).offset(KEPT_ANSWERS - 1).limit(1).scalar()
    # Answers from a host whose clock runs far ahead must not push out today's.
    horizon: int = min(last_kept or 0, now() - DAY) // DAY * DAY
    return horizon if times.where(UsageAnswer.at < horizon).exists() else None


def forget_before(horizon: int) -> None:
    """Keep only the totals of the answers before a time. Any that turn up later are left out."""
    with db.atomic():
        set_value(_FORGOTTEN_BEFORE, max(horizon, get_value(_FORGOTTEN_BEFORE, 0)))
        UsageAnswer.delete().where(UsageAnswer.at < horizon).execute()


def follow_price_list() -> None:
    """After an upgrade of genai-prices, price the answers whose models it did not know before."""
    version = price_list_version()
    if (
        version != get_value(PRICED_WITH)
        and UsageTotal.select().where(UsageTotal.unpriced).exists()
    ):
        with Prices() as prices:
            _price_again(prices)
        set_value(PRICED_WITH, version)


def _price_again(prices: Prices) -> None:
    unpriced = UsageAnswer.select().where(UsageAnswer.nanodollars.is_null())
    query = unpriced.order_by(UsageAnswer.id).limit(_AT_A_TIME)
    rows = list(query)
    while rows:
        costs = [price.nanodollars for price in prices.of(list(map(_as_answer, rows)))]
        known = [(cost, row.id) for cost, row in zip(costs, rows, strict=True) if cost is not None]
        with db.atomic():
            db.cursor().executemany("UPDATE usage_answer SET nanodollars = ? WHERE id = ?", known)
            db.execute_sql(_COSTS)
        rows = list(query.where(UsageAnswer.id > rows[-1].id))


def _as_answer(row: UsageAnswer) -> Answer:
    tokens = Tokens(row.input, row.output, row.cache_read, row.cache_write)
    return Answer("", row.model, row.at, tokens, row.cache_write_1h, row.web_searches, row.speed)
