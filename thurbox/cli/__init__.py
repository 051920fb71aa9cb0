"""thurbox-cli: parse, call ops, present."""
