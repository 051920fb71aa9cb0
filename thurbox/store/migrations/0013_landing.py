"""Where a worktree's own work begins, and moves that name their fields and their exact bytes."""

import json
from typing import Any

_FIELDS = ("folder", "files", "staged", "ref", "old", "new", "git_dir")


def up(migrator: Any, db: Any) -> None:
    db.execute_sql("ALTER TABLE worktree ADD COLUMN own_since TEXT")
    for step_id, stored in db.execute_sql("SELECT id, moves FROM step").fetchall():
        moves = json.dumps([_named(move) for move in json.loads(stored)])
        db.execute_sql("UPDATE step SET moves = ? WHERE id = ?", (moves, step_id))


def _named(stored: list[Any]) -> dict[str, Any]:
    move = dict(zip(_FIELDS, stored, strict=False))
    for side, blobs in enumerate(stored[len(_FIELDS) :]):
        for path in blobs.keys() & move["files"].keys():
            mode = move["files"][path][side].partition(" ")[0]
            move["files"][path][side] = f"{mode} {blobs[path]} same"
    return move
