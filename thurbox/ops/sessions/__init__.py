"""Creating, launching, stopping, deleting and restoring sessions."""
