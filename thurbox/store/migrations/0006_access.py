"""Roles, MCP servers and skills; what bounds a session; and what agents ask of the operator."""

from thurbox.store.migrations import script

up = script("""
ALTER TABLE session ADD COLUMN limits TEXT NOT NULL DEFAULT '{}';
CREATE TABLE preset (
    id INTEGER NOT NULL PRIMARY KEY,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    UNIQUE (kind, name)
);
CREATE TABLE request (
    id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    status TEXT NOT NULL,
    asker_id TEXT NOT NULL REFERENCES session (id) ON DELETE CASCADE,
    created_at INTEGER NOT NULL,
    decided_at INTEGER,
    summary TEXT NOT NULL,
    facts TEXT NOT NULL,
    result TEXT,
    arguments TEXT NOT NULL
);
CREATE INDEX request_status ON request (status, asker_id)
""")
