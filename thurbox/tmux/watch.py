"""Kept until views/stage.py imports from `view`."""

from thurbox.tmux.view import Watch

__all__ = ["Watch"]
