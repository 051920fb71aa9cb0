"""Numbered migrations. A released one never changes, so each spells out its own SQL."""

from collections.abc import Callable
from typing import Any


def script(statements: str) -> Callable[[Any, Any], None]:
    """A migration's `up`. sqlite3's own `executescript` would commit halfway."""

    def up(migrator: Any, db: Any) -> None:
        for statement in statements.split(";"):
            db.execute_sql(statement)

    return up
