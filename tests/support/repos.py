"""Repositories as users have them, and worktrees made in them without a session's window."""

import uuid

from thurbox.ops.checkouts import worktrees
from thurbox.store.sessions import Phase, Project, Session

# One line for all that a user could lose or notice in a checkout.
_STATE = """
git symbolic-ref -q HEAD || true; git rev-parse HEAD; git status --porcelain=v2 --ignored -uall
git stash list; git diff; git diff --cached
"""


def clone(site, *options, branch="main", files=None):
    """A bare remote, a colleague's clone to push from, and the user's clone: (theirs, ours)."""
    theirs = site.repo("theirs", branch, files)
    site.sh("git clone -q --bare theirs remote.git; git -C theirs remote add origin ~/remote.git")
    site.git(site.home, "clone", "-q", *options, f"file://{site.home}/remote.git", "app")
    return theirs, f"{site.home}/app"


def push(site, theirs, files, branch="HEAD"):
    commit = site.commit(theirs, files)
    site.git(theirs, "push", "-q", "origin", branch)
    return commit


def plan(site, repo, branch="work", base=None, **options):
    return worktrees.plan(
        site.world.core, site.name, str(uuid.uuid4()), repo, branch, base, **options
    )


def add(site, repo, branch="work", base=None, **options):
    """Plan, save and make a worktree. Its row also has the `notes`."""
    row, notes = plan(site, repo, branch, base, **options)
    record_session(site, row.worktree_path, row.session_id)
    row.save()
    row.notes = " ".join(notes + worktrees.make(site.world.core, row))
    return row


def record_session(site, cwd, session_id=None):
    assert site.world.core
    session_id = session_id or str(uuid.uuid4())
    Project.insert(id="p", name="p", host=site.name).on_conflict_ignore().execute()
    where = {"project_id": "p", "host": site.name, "repo_path": cwd, "cwd": cwd}
    return Session.create(id=session_id, name=session_id, agent="shell", phase=Phase.LIVE, **where)


def state_of(site, checkout):
    return site.sh(_STATE, checkout)


def head(site, checkout):
    return site.git(checkout, "rev-parse", "HEAD")


def with_submodule(site):
    """A repository with the submodule lib, which has the submodule deep."""
    for name in ("deep", "lib", "app"):
        site.repo(name, files={f"{name}.txt": f"{name}\n"})
    site.sh("""cd lib; git submodule -q add ../deep deep; git commit -qm deep
        cd ../app; git submodule -q add ../lib lib; git commit -qm lib
        git submodule -q update --init --recursive""")
    return f"{site.home}/app"
