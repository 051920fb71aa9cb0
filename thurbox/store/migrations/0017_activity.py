"""What each session is doing, and its snooze."""

from thurbox.store.migrations import script

up = script("""
ALTER TABLE session ADD COLUMN running_tool TEXT;
ALTER TABLE session ADD COLUMN last_reply TEXT;
ALTER TABLE session ADD COLUMN snoozed_until INTEGER;
""")
