"""Containers and VMs."""

from thurbox.store.migrations import script

up = script("""
CREATE TABLE box (
    id TEXT NOT NULL PRIMARY KEY,
    host TEXT NOT NULL UNIQUE,
    session_id TEXT NOT NULL UNIQUE,
    engine TEXT NOT NULL,
    image TEXT NOT NULL,
    state TEXT NOT NULL,
    error_msg TEXT,
    ssh_port INTEGER,
    cpus INTEGER NOT NULL,
    memory_mb INTEGER NOT NULL,
    disk_gb INTEGER NOT NULL,
    shares_login INTEGER NOT NULL,
    origins TEXT NOT NULL
)
""")
