"""The private tmux server that owns every session's processes.

`view.py` says how panes get their frames. These faults of tmux shape that code, and
tests/pane/test_view.py has a test for each.

- The server crashes if a session starts or ends while a control client connects (3.3a, 3.6a).
  `control.py` holds tmux's announcements until the client is in. A plain `tmux -C` on thurbox's
  socket has no such guard.
- `destroy-unattached` crashes the server if the client is still leaving (3.3a, 3.6a). The client's
  script removes its session instead, and so does a hook.
- A control client with unread output never exits (3.3a, 3.6a). A `cat` reads on after thurbox.
- A second `wait-for -S` with nobody waiting cancels the first (3.3a). The channel is kept locked,
  which keeps it signalled.
- Commands given to `run-shell -C` or `if-shell` are never freed (3.2a to 3.6a), so no frame and no
  key uses them. On 3.2a each frame still costs 0.5 KB.
- A capture that is printed to a control client is never freed (3.2a to 3.5a). It goes through a
  buffer.
- Pasting into a dead pane crashes the server (3.3a). The paste is conditional, inside tmux.
"""
