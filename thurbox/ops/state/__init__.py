"""What each agent is doing, and which conversation it is in."""
