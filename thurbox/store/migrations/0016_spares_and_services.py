"""Spare worktrees, and the services of sessions."""

from thurbox.store.migrations import script

up = script("""
CREATE TABLE spare_pool (
    id INTEGER NOT NULL PRIMARY KEY,
    host TEXT NOT NULL,
    repo_path TEXT NOT NULL,
    used_at INTEGER NOT NULL,
    asked INTEGER NOT NULL,
    answered INTEGER NOT NULL,
    fetched_at INTEGER NOT NULL,
    spare_bytes INTEGER NOT NULL,
    failed_on TEXT,
    UNIQUE (host, repo_path)
);
CREATE TABLE spare (
    id INTEGER NOT NULL PRIMARY KEY,
    pool_id INTEGER NOT NULL REFERENCES spare_pool (id),
    git_dir TEXT NOT NULL,
    path TEXT NOT NULL,
    is_ready INTEGER NOT NULL,
    commit_id TEXT NOT NULL,
    recipe TEXT NOT NULL,
    included TEXT NOT NULL,
    copied TEXT NOT NULL,
    installed TEXT NOT NULL
);
CREATE TABLE service (
    id INTEGER NOT NULL PRIMARY KEY,
    session_id TEXT NOT NULL REFERENCES session (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    status TEXT NOT NULL,
    comes_back INTEGER NOT NULL,
    launch_id TEXT,
    port INTEGER,
    forwarded_port INTEGER,
    url TEXT,
    exit_code INTEGER,
    problem TEXT,
    UNIQUE (session_id, name)
)""")
