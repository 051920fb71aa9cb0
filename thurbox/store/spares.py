"""Spare worktrees, and the repositories that keep some. A row is written before git is touched."""

from collections.abc import Iterable

from peewee import AutoField, BooleanField, IntegerField, TextField

from thurbox.store.database import JSONField, Model, now
from thurbox.store.worktrees import Worktree


class SparePool(Model):
    """A repository whose project has a `prepare`."""

    id = AutoField()
    host = TextField()
    repo_path = TextField()
    used_at = IntegerField(default=now)
    # A tick is due while it has been asked to fill the pool more often than it has done so.
    asked = IntegerField(default=1)
    answered = IntegerField(default=0)
    fetched_at = IntegerField(default=0)
    spare_bytes = IntegerField(default=0)  # what the last spare took on disk
    failed_on = TextField(null=True)  # the inputs with which `prepare` last failed


class Spare(Model):
    """A worktree that waits for a session. Taking it turns this row into a Worktree."""

    id = AutoField()
    pool_id = IntegerField()
    git_dir = TextField()
    path = TextField()
    is_ready = BooleanField(default=False)
    # What `prepare` ran on, and what it left
    commit = TextField(default="", column_name="commit_id")
    recipe = TextField(default="")
    included = TextField(default="")
    copied = JSONField(default=list)
    installed = JSONField(default=list)


def ask_for_spares(host: str, repo: str) -> None:
    """Note that a repository is in use, so that a tick fills its pool."""
    again = {
        SparePool.asked: SparePool.asked + 1,
        SparePool.used_at: now(),
        SparePool.failed_on: None,
    }
    SparePool.insert(host=host, repo_path=repo).on_conflict(
        conflict_target=[SparePool.host, SparePool.repo_path], update=again
    ).execute()


def ask_to_follow(rows: Iterable[Worktree]) -> None:
    """Have a tick look at the pools of these worktrees' repositories, as after a landing."""
    for row in list(rows):
        its = (SparePool.host == row.host) & (SparePool.repo_path == row.repo_path)
        SparePool.update(asked=SparePool.asked + 1).where(its).execute()


def spares_of(pool: SparePool) -> list[Spare]:
    return list(Spare.select().where(Spare.pool_id == pool.id).order_by(Spare.id))
