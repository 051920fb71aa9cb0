"""Reviewing a session's work, landing it, and undoing any of that."""
