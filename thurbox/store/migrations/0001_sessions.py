"""Projects, sessions, events and values."""

from thurbox.store.migrations import script

up = script("""
CREATE TABLE project (
    id TEXT NOT NULL PRIMARY KEY,
    name TEXT NOT NULL,
    host TEXT NOT NULL,
    repos TEXT NOT NULL,
    display_order INTEGER NOT NULL,
    deleted_at INTEGER,
    provisional INTEGER NOT NULL
);
CREATE TABLE session (
    id TEXT NOT NULL PRIMARY KEY,
    name TEXT NOT NULL,
    name_given INTEGER NOT NULL,
    title TEXT,
    project_id TEXT NOT NULL REFERENCES project (id),
    parent_id TEXT REFERENCES session (id) ON DELETE SET NULL,
    creator_id TEXT,
    task_id INTEGER,
    display_order INTEGER NOT NULL,
    host TEXT NOT NULL,
    repo_path TEXT NOT NULL,
    cwd TEXT NOT NULL,
    workspace TEXT,
    extra_dirs TEXT NOT NULL,
    guest_of TEXT,
    base_branch TEXT,
    ports TEXT NOT NULL,
    agent TEXT NOT NULL,
    command TEXT NOT NULL,
    agent_args TEXT NOT NULL,
    account_env TEXT NOT NULL,
    role TEXT,
    access TEXT,
    mcp_servers TEXT NOT NULL,
    skills TEXT NOT NULL,
    agent_session_id TEXT,
    phase TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    awaits_trust INTEGER NOT NULL,
    gates_deferred INTEGER NOT NULL,
    last_used_at INTEGER NOT NULL,
    launch_id TEXT,
    opening TEXT,
    never_ran INTEGER NOT NULL,
    launched_at INTEGER,
    deleted_at INTEGER,
    trashed_at INTEGER,
    trash_bytes INTEGER,
    caches_checked INTEGER NOT NULL,
    caches_dropped INTEGER NOT NULL,
    state TEXT NOT NULL,
    state_since INTEGER NOT NULL,
    seen INTEGER NOT NULL,
    error TEXT,
    question TEXT,
    exit_code INTEGER,
    tokens INTEGER
);
CREATE INDEX session_name ON session (name);
CREATE INDEX session_phase ON session (phase);
CREATE INDEX session_parent ON session (parent_id);
CREATE TABLE former_name (
    name TEXT NOT NULL PRIMARY KEY,
    session_id TEXT NOT NULL REFERENCES session (id) ON DELETE CASCADE
);
CREATE TABLE attention (
    id INTEGER NOT NULL PRIMARY KEY,
    session_id TEXT NOT NULL REFERENCES session (id) ON DELETE CASCADE,
    source TEXT NOT NULL,
    reason TEXT NOT NULL,
    since INTEGER NOT NULL,
    UNIQUE (session_id, source)
);
CREATE TABLE event (
    id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    session_id TEXT,
    data TEXT NOT NULL,
    created_at INTEGER NOT NULL
);
CREATE TABLE value (
    key TEXT NOT NULL PRIMARY KEY,
    value TEXT NOT NULL
);
INSERT INTO value VALUES ('store_id', '"' || lower(hex(randomblob(4))) || '"')
""")
