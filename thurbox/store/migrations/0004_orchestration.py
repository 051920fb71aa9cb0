"""Prompts, mail, tasks, schedules and trusted project files."""

from thurbox.store.migrations import script

up = script("""
CREATE TABLE prompt (
    id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    session_id TEXT NOT NULL REFERENCES session (id) ON DELETE CASCADE,
    origin TEXT NOT NULL,
    is_raw INTEGER NOT NULL,
    steer INTEGER NOT NULL,
    released INTEGER NOT NULL,
    key TEXT,
    status TEXT NOT NULL,
    held_reason TEXT,
    held_since INTEGER,
    created_at INTEGER NOT NULL,
    loaded_in TEXT,
    launch_id TEXT,
    sent_at INTEGER,
    turn INTEGER,
    open INTEGER NOT NULL,
    wants_reply INTEGER NOT NULL,
    outcome TEXT,
    screen_before TEXT,
    reply TEXT,
    text TEXT NOT NULL,
    UNIQUE (session_id, key)
);
CREATE INDEX prompt_open ON prompt (open, session_id);
CREATE TABLE typing (
    session_id TEXT NOT NULL PRIMARY KEY REFERENCES session (id) ON DELETE CASCADE,
    turn INTEGER NOT NULL
);
CREATE TABLE message (
    id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    to_session_id TEXT NOT NULL REFERENCES session (id) ON DELETE CASCADE,
    from_session_id TEXT,
    from_task_id INTEGER,
    kind TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    read_at INTEGER,
    body TEXT NOT NULL
);
CREATE INDEX message_inbox ON message (to_session_id, read_at);
CREATE TABLE task (
    id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    title TEXT NOT NULL,
    status TEXT NOT NULL,
    step TEXT,
    session_id TEXT REFERENCES session (id) ON DELETE SET NULL,
    prompt_id INTEGER,
    request TEXT NOT NULL,
    creator_id TEXT,
    error TEXT,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    description TEXT NOT NULL
);
CREATE INDEX task_step ON task (step);
CREATE TABLE schedule (
    id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    session_id TEXT NOT NULL REFERENCES session (id) ON DELETE CASCADE,
    is_raw INTEGER NOT NULL,
    cron TEXT,
    zone TEXT,
    scheduled_at INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    status TEXT NOT NULL,
    prompt_id INTEGER,
    command_text TEXT NOT NULL
);
CREATE INDEX schedule_due ON schedule (status, scheduled_at);
CREATE TABLE trust (
    id INTEGER NOT NULL PRIMARY KEY,
    host TEXT NOT NULL,
    repo_path TEXT NOT NULL,
    digest TEXT NOT NULL,
    has_hooks INTEGER NOT NULL,
    content TEXT NOT NULL,
    UNIQUE (host, repo_path)
)
""")
