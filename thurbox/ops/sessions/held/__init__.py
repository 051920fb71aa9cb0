"""Holding back a command that names a file which a session has changed."""
