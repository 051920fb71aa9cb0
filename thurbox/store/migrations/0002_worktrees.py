"""Worktrees."""

from thurbox.store.migrations import script

up = script("""
CREATE TABLE worktree (
    id INTEGER NOT NULL PRIMARY KEY,
    session_id TEXT NOT NULL REFERENCES session (id) ON DELETE CASCADE,
    position INTEGER NOT NULL,
    host TEXT NOT NULL,
    repo_path TEXT NOT NULL,
    worktree_path TEXT NOT NULL,
    branch TEXT NOT NULL,
    base_branch TEXT NOT NULL,
    start_commit TEXT NOT NULL,
    made_branch INTEGER NOT NULL,
    git_dir TEXT NOT NULL,
    source_path TEXT,
    base_refs TEXT NOT NULL,
    upstream_remote TEXT,
    pr TEXT
);
CREATE INDEX worktree_session ON worktree (session_id)
""")
