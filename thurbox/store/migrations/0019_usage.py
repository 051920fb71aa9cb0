"""Tokens and cost, quota, and waiting out a usage limit."""

from typing import Any

_SUMS = ("input", "output", "cache_read", "cache_write")


def _adding(row: str, sign: str) -> str:
    """SQL that adds an answer to the total of its quarter of an hour, or takes it away."""
    amounts = {
        **{kind: f"{row}.{kind}" for kind in _SUMS},
        "nanodollars": f"coalesce({row}.nanodollars, 0)",
        "answers": "1",
        "unpriced": f"({row}.nanodollars IS NULL)",
    }
    return f"""INSERT INTO usage_total (since, spender_id, model, {", ".join(amounts)})
        VALUES ({row}.at / 900000 * 900000, {row}.spender_id, {row}.model,
            {", ".join(sign + amount for amount in amounts.values())})
        ON CONFLICT (since, spender_id, model) DO UPDATE
        SET {", ".join(f"{name} = {name} + excluded.{name}" for name in amounts)};"""


_STATEMENTS = (
    "ALTER TABLE session ADD COLUMN cost_usd REAL",
    "ALTER TABLE session ADD COLUMN context_percent INTEGER",
    "ALTER TABLE session ADD COLUMN counted_at INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE session ADD COLUMN limited_until INTEGER",
    "ALTER TABLE session ADD COLUMN waits_with TEXT",
    "ALTER TABLE prompt ADD COLUMN by_operator INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE task ADD COLUMN held_reason TEXT",
    """CREATE TABLE spender (
        id INTEGER PRIMARY KEY NOT NULL,
        session_id TEXT NOT NULL UNIQUE,
        name TEXT NOT NULL,
        project_id TEXT NOT NULL,
        project TEXT NOT NULL,
        task_id INTEGER,
        agent TEXT NOT NULL,
        on_subscription INTEGER NOT NULL DEFAULT 0,
        skipped_lines INTEGER NOT NULL DEFAULT 0
    )""",
    """CREATE TABLE usage_file (
        session_id TEXT NOT NULL REFERENCES session (id) ON DELETE CASCADE,
        path TEXT NOT NULL,
        conversation_id TEXT NOT NULL,
        is_subagent INTEGER NOT NULL DEFAULT 0,
        position INTEGER NOT NULL DEFAULT 0,
        mark INTEGER NOT NULL DEFAULT 0,
        notes TEXT NOT NULL,
        skipped_lines INTEGER NOT NULL DEFAULT 0,
        PRIMARY KEY (session_id, path)
    )""",
    """CREATE TABLE usage_answer (
        id INTEGER PRIMARY KEY NOT NULL,
        spender_id INTEGER NOT NULL,
        is_inherited INTEGER NOT NULL,
        at INTEGER NOT NULL,
        model TEXT NOT NULL,
        input INTEGER NOT NULL,
        output INTEGER NOT NULL,
        cache_read INTEGER NOT NULL,
        cache_write INTEGER NOT NULL,
        cache_write_1h INTEGER NOT NULL,
        web_searches INTEGER NOT NULL,
        speed TEXT,
        nanodollars INTEGER
    )""",
    "CREATE INDEX usage_answer_at ON usage_answer (at)",
    """CREATE TABLE usage_total (
        since INTEGER NOT NULL,
        spender_id INTEGER NOT NULL,
        model TEXT NOT NULL,
        input INTEGER NOT NULL,
        output INTEGER NOT NULL,
        cache_read INTEGER NOT NULL,
        cache_write INTEGER NOT NULL,
        nanodollars INTEGER NOT NULL,
        answers INTEGER NOT NULL,
        unpriced INTEGER NOT NULL,
        PRIMARY KEY (since, spender_id, model)
    ) WITHOUT ROWID""",
    "CREATE INDEX usage_total_spender ON usage_total (spender_id)",
    f"""CREATE TRIGGER usage_answer_added AFTER INSERT ON usage_answer
        BEGIN {_adding("new", "+")} END""",
    f"""CREATE TRIGGER usage_answer_changed AFTER UPDATE ON usage_answer
        BEGIN {_adding("old", "-")} {_adding("new", "+")} END""",
    """CREATE TABLE quota (
        agent TEXT NOT NULL,
        account TEXT NOT NULL,
        window_minutes INTEGER NOT NULL,
        used_percent REAL NOT NULL,
        resets_at INTEGER NOT NULL,
        heard_at INTEGER NOT NULL,
        PRIMARY KEY (agent, account, window_minutes)
    )""",
    """CREATE TABLE limit_wait (
        session_id TEXT PRIMARY KEY NOT NULL REFERENCES session (id) ON DELETE CASCADE,
        account TEXT NOT NULL,
        limited_at INTEGER NOT NULL,
        turn INTEGER NOT NULL,
        tries INTEGER NOT NULL DEFAULT 0,
        schedule_id INTEGER
    )""",
)


def up(migrator: Any, db: Any) -> None:
    for statement in _STATEMENTS:
        db.execute_sql(statement)
