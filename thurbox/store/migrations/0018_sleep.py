"""Whether a session's agent sleeps, and how much memory it uses."""

from thurbox.store.migrations import script

up = script("""
ALTER TABLE session ADD COLUMN sleep TEXT;
ALTER TABLE session ADD COLUMN memory_bytes INTEGER
""")
