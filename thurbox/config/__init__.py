"""Where things live, and the typed TOML files that users write."""
