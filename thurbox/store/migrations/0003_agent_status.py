"""Agents' turns."""

from thurbox.store.migrations import script

up = script("""
CREATE TABLE agent_status (
    session_id TEXT NOT NULL PRIMARY KEY REFERENCES session (id) ON DELETE CASCADE,
    started INTEGER NOT NULL,
    ended INTEGER NOT NULL,
    last_end TEXT,
    blank INTEGER NOT NULL,
    forked_from TEXT,
    launch_id TEXT,
    prompted INTEGER NOT NULL,
    edge TEXT,
    ending TEXT,
    rest TEXT,
    error TEXT,
    nested TEXT NOT NULL,
    doubt_since INTEGER,
    settled TEXT,
    decided_by TEXT
)
""")
