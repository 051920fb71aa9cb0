"""A session's model; a task's attempts, the tasks that it waits for, and its issue."""

from thurbox.store.migrations import script

up = script("""
ALTER TABLE session ADD COLUMN model TEXT;
ALTER TABLE task ADD COLUMN attempts TEXT NOT NULL DEFAULT '[]';
ALTER TABLE task ADD COLUMN after_ids TEXT NOT NULL DEFAULT '[]';
ALTER TABLE task ADD COLUMN landed_ids TEXT NOT NULL DEFAULT '[]';
ALTER TABLE task ADD COLUMN issue TEXT
""")
