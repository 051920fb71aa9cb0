"""The merge queue, and the results of its checks."""

from thurbox.store.migrations import script

up = script("""
CREATE TABLE queue_entry (
    id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    session_id TEXT NOT NULL REFERENCES session (id) ON DELETE CASCADE,
    host TEXT NOT NULL,
    how TEXT NOT NULL,
    message TEXT NOT NULL,
    wants_check INTEGER NOT NULL,
    parts TEXT NOT NULL,
    commit_step INTEGER,
    status TEXT NOT NULL,
    detail TEXT NOT NULL,
    notes TEXT NOT NULL,
    log TEXT,
    output TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL
);
CREATE INDEX queue_entry_status ON queue_entry (status);
CREATE TABLE check_result (
    key TEXT NOT NULL PRIMARY KEY,
    passed INTEGER NOT NULL,
    output TEXT NOT NULL,
    created_at INTEGER NOT NULL
)
""")
