"""What each agent is asking the operator."""

from thurbox.store.migrations import script

up = script("""
CREATE TABLE question (
    id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    session_id TEXT NOT NULL UNIQUE REFERENCES session (id) ON DELETE CASCADE,
    launch_id TEXT,
    asked_at INTEGER NOT NULL,
    answered_at INTEGER,
    fingerprint TEXT NOT NULL,
    drawn_as TEXT NOT NULL,
    group_key TEXT NOT NULL,
    summary TEXT NOT NULL,
    dialog TEXT NOT NULL
);
UPDATE agent_status SET settled = NULL""")
