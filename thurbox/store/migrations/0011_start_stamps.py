"""The sessions that began before launches left a stamp on their host."""

from thurbox.store.migrations import script

up = script("""
ALTER TABLE session ADD COLUMN predates_stamps INTEGER NOT NULL DEFAULT 0;
UPDATE session SET predates_stamps = 1""")
