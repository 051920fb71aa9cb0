"""Choosing the repositories, branch and bases of new sessions' worktrees. Nothing is made yet."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from thurbox.errors import ThurboxError
from thurbox.ops.checkouts.repositories import Location, free_branch_name
from thurbox.ops.core import Core

if TYPE_CHECKING:
    from thurbox.ops.sessions.drafting import Draft


class WorktreePlanner:
    """For one batch, in which no two sessions may get the same branch."""

    def __init__(self, core: Core, locate: Callable[[str, str], Location]) -> None:
        self._core = core
        self._locate = locate
        self._asked_at = time.time()  # Any fetch from now on is fresh enough for all of them.
        self._branches: set[tuple[str, str, str]] = set()

    def plan(self, draft: "Draft", primary: Location) -> None:
        from thurbox.ops.checkouts import worktrees
        from thurbox.ops.sessions.branch_holders import free_up

        request, session, host = draft.request, draft.session, draft.request.host
        self.repository(host, primary)
        members = [(primary, None), *(self.added(host, text) for text in request.add_repo)]
        branch = request.worktree_branch
        if branch is None:
            title = request.name or request.prompt or session.name or session.agent
            repos, taken = [found.repo for found in draft.files], {b for *_, b in self._branches}
            branch = free_branch_name(self._core, host, repos, title, taken)
        for found, (where, base) in zip(draft.files, members, strict=True):
            if (host, where.repo, branch) in self._branches:
                raise ThurboxError(f"branch {branch!r} is asked for twice; each needs its own")
            self._branches.add((host, where.repo, branch))
            free_up(self._core, host, where.repo, branch)
            row, notes = worktrees.plan(
                self._core,
                host,
                session.id,
                where.checkout,
                branch,
                base or request.base_branch or found.file.base,
                start_at=draft.source_checkouts.get(where.repo),
                asked_at=self._asked_at,
            )
            row.position = len(draft.worktrees)
            draft.worktrees.append(row)
            draft.notes += notes
        session.cwd = draft.worktrees[0].worktree_path
        session.base_branch = draft.worktrees[0].base_branch

    def added(self, host: str, text: str) -> tuple[Location, str | None]:
        """PATH[@BASE], where either part may have an @ of its own."""
        at_signs = (index for index, character in enumerate(text) if character == "@")
        splits = [(text, None), *((text[:index], text[index + 1 :]) for index in at_signs)]
        exists = (split for split in splits if split[0] and self._core.host(host).resolve(split[0]))
        path, base = next(exists, splits[-1])
        return self._locate(host, path), base

    def repository(self, host: str, where: Location) -> str:
        if not where.is_git:
            problem = f"{where.folder} is not a git repository, so it can have no worktree"
            raise ThurboxError(self._core.host(host).located(problem))
        return where.repo
