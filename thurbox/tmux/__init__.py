"""The private tmux server that owns every session's processes."""
