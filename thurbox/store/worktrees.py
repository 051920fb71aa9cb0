"""The worktrees that thurbox made. A row is written before git is touched."""

from peewee import BooleanField, IntegerField, TextField

from thurbox.store.database import JSONField, Model
from thurbox.store.sessions import Session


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
    # The repository's own folder, which all its worktrees share.
    git_dir = TextField(default="")
    # The checkout that included files and submodules are copied from.
    source_path = TextField(null=True)
    # What the base stands for: its local and remote branch, or a commit.
    base_refs = JSONField(default=list)
    # Set when the branch continues one of the same name on this remote.
    upstream_remote = TextField(null=True)
    # The commit after which the branch's work is its own, whatever becomes of its base.
    own_since = TextField(null=True)
    pr = JSONField(null=True)


def worktrees_of(session: Session) -> list[Worktree]:
    """The worktrees that were made for a session, the primary first."""
    query = Worktree.select().where(Worktree.session_id == session.id)
    return list(query.order_by(Worktree.position))
