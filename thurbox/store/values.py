"""Small named values: cursors, the last pane size, the store's own id."""

from typing import Any

from peewee import JSONField, TextField

from thurbox.store.database import Model


class Value(Model):
    key = TextField(primary_key=True)
    value = JSONField()


def get_value(key: str, default: Any = None) -> Any:
    row = Value.get_or_none(Value.key == key)
    return default if row is None else row.value


def set_value(key: str, value: Any) -> None:
    Value.insert(key=key, value=value).on_conflict_replace().execute()
