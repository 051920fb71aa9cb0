"""A session that runs in a subfolder of its worktree, such as one package of a monorepo."""

from collections.abc import Sequence

from thurbox.ops.core import Core
from thurbox.store.sessions import Session
from thurbox.store.worktrees import Worktree


def subfolder_of(session: Session, worktrees: Sequence[Worktree]) -> str:
    """The way from the top of its own worktree to its folder, such as `/apps/web`, if any."""
    top = worktrees[0].worktree_path if worktrees else None
    return session.cwd.removeprefix(top) if top and session.cwd.startswith(f"{top}/") else ""


def return_to_top(core: Core, session: Session, worktrees: Sequence[Worktree]) -> str | None:
    """Move a session to the top of its worktree if that lacks its subfolder. Gives a note if so."""
    if not (subfolder := subfolder_of(session, worktrees)):
        return None
    top = worktrees[0].worktree_path
    own, of_top = core.host(session.host).kinds([session.cwd, top])
    if own == "dir" or not of_top:
        return None
    session.cwd = top
    Session.update(cwd=top).where(Session.id == session.id).execute()
    return f"its worktree has no {subfolder[1:]}, so the session starts at the top"


def same_folder_in_repo(core: Core, session: Session, worktrees: Sequence[Worktree]) -> str:
    """The folder of the main checkout that stands where the session's does, or else its top."""
    subfolder = subfolder_of(session, worktrees)
    is_there = subfolder and core.host(session.host).kind(session.repo_path + subfolder) == "dir"
    return str(session.repo_path + subfolder if is_there else session.repo_path)
