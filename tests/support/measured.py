"""Comparing two readings of a session."""

_MEASURED = ("memory_bytes", "activity", "tokens", "cost_usd", "context_percent")


def settled(session):
    """A session without the values that are measured in the background, and so may differ."""
    return session | dict.fromkeys(_MEASURED)
