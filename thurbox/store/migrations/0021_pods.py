"""Boxes that are pods."""

from thurbox.store.migrations import script

up = script("""
ALTER TABLE box ADD COLUMN cluster TEXT NOT NULL DEFAULT '[]';
ALTER TABLE box ADD COLUMN volume_bytes INTEGER NOT NULL DEFAULT 0;
ALTER TABLE box ADD COLUMN used_at INTEGER NOT NULL DEFAULT 0
""")
