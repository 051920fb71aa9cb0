"""Small named values: cursors, the last pane size, the store's own id."""

import json
from typing import Any

from peewee import TextField

from thurbox.store.database import JSONField, Model, db


class Value(Model):
    key = TextField(primary_key=True)
    value = JSONField()


def get_value(key: str, default: Any = None) -> Any:
    # Plain SQL, because every look at the sessions asks.
    row = db.execute_sql("SELECT value FROM value WHERE key = ?", (key,)).fetchone()
    return default if row is None else json.loads(row[0])


def set_value(key: str, value: Any) -> None:
    Value.insert(key=key, value=value).on_conflict_replace().execute()
