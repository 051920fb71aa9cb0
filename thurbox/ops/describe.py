"""An old import path, until its last user has moved."""

from thurbox.store.worktrees import worktrees_of as worktrees_of
