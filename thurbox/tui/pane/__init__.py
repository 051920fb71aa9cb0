"""The embedded terminal. tmux emulates the screen; this draws it and passes input on.

Each widget adds one job to the one before: `DirectWidget` writes changed rows straight to the
terminal, `LiveScreen` asks for frames, `BrowsableScreen` shows history, `FocusableScreen` tells the
program of the focus, and `TerminalPane` takes keys and the mouse. Keys keep their own bytes on the
way here, through `tui/driver.py`, `tui/sequences.py` and `tui/raw_keys.py`.
"""
