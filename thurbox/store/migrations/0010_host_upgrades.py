"""The hosts that hold data in the last release's form."""

from thurbox.store.migrations import script

up = script("""
CREATE TABLE host_upgrade (
    host TEXT NOT NULL PRIMARY KEY,
    failures INTEGER NOT NULL,
    retry_at INTEGER NOT NULL,
    silent_at INTEGER
);
INSERT INTO host_upgrade SELECT host, 0, 0, NULL FROM (
    SELECT host FROM session UNION SELECT 'local' FROM session
)""")
