"""The tools. Each parses its arguments, calls ops, and returns what thurbox-cli would print."""
