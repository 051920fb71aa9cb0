"""A small pane, one of many."""

from thurbox.tui.pane.terminal import TerminalPane


class TerminalTile(TerminalPane):
    """Crops the window and never resizes it. With focus it takes keys, to answer a dialog."""

    SETS_SIZE = False
    UNFOCUSED_RATE = 0.2
