"""The access level of whoever sent a prompt or a schedule, which is checked again at delivery."""

from thurbox.store.migrations import script

up = script("""
ALTER TABLE prompt ADD COLUMN sender_level TEXT;
ALTER TABLE schedule ADD COLUMN sender_level TEXT
""")
