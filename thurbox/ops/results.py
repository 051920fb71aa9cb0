"""Reading many rows quickly."""

from typing import Any

from peewee import Query

from thurbox.store.database import db


def plain_rows(query: Query) -> list[dict[str, Any]]:
    """A query's rows as dicts. For a long list, making models would cost five times as much."""
    cursor = db.execute(query)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, values, strict=True)) for values in cursor.fetchall()]
