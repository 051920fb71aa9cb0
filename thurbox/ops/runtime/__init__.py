"""The tick, who runs it, and what it reacts to."""
