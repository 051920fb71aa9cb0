"""The git checkouts that sessions work in: worktrees, checkpoints and line counts."""
