"""The adapter boundary. Only this package knows any particular agent CLI."""
