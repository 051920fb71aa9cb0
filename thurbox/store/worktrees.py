"""The worktrees that thurbox made. A row is written before git is touched."""

from peewee import BooleanField, IntegerField, JSONField, TextField

from thurbox.store.database import Model


class Worktree(Model):
    id: int
    session_id = TextField()
    position = IntegerField(default=0)
    host = TextField()
    repo_path = TextField()
    worktree_path = TextField()
    branch = TextField()
    base_branch = TextField()
    start_commit = TextField()
    made_branch = BooleanField(default=False)
    pr = JSONField(null=True)
