"""The Inbox view."""
