"""Run many coding agents at once, in tmux panes and git worktrees."""

__version__ = "0.2.0"
