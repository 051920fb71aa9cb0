"""What an agent was doing when a reboot or a kill ended it."""

from thurbox.store.migrations import script

up = script("ALTER TABLE agent_status ADD COLUMN lost_in TEXT")
