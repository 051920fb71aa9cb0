"""Checkpoints, comments, and the steps that can be undone."""

from thurbox.store.migrations import script

up = script("""
CREATE TABLE checkpoint (
    id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    session_id TEXT NOT NULL REFERENCES session (id) ON DELETE CASCADE,
    kind TEXT NOT NULL,
    label TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    turns_ended INTEGER NOT NULL,
    is_own INTEGER NOT NULL,
    folders TEXT NOT NULL
);
CREATE INDEX checkpoint_session ON checkpoint (session_id);
CREATE TABLE comment (
    id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    session_id TEXT NOT NULL REFERENCES session (id) ON DELETE CASCADE,
    path TEXT NOT NULL,
    side TEXT NOT NULL,
    first_line INTEGER NOT NULL,
    last_line INTEGER NOT NULL,
    quote TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX comment_session ON comment (session_id);
CREATE TABLE step (
    id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    session_id TEXT NOT NULL REFERENCES session (id) ON DELETE CASCADE,
    host TEXT NOT NULL,
    kind TEXT NOT NULL,
    state TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    approved TEXT NOT NULL,
    task_status TEXT,
    pushes TEXT NOT NULL,
    moves TEXT NOT NULL
);
CREATE INDEX step_state ON step (state, session_id);
CREATE TABLE finding (
    session_id TEXT NOT NULL REFERENCES session (id) ON DELETE CASCADE,
    kind TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (session_id, kind)
)
""")
