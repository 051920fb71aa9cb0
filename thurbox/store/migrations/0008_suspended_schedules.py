"""Schedules that come back with their session."""

from thurbox.store.migrations import script

up = script("ALTER TABLE schedule ADD COLUMN is_suspended INTEGER NOT NULL DEFAULT 0")
