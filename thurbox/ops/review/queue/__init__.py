"""The merge queue: approved work is merged in batches, checked, and only then landed."""
