"""Copying, and opening an address, each with a truthful word on how it went."""

import os

from thurbox.hosts import desktop
from thurbox.tui.ui import Ui


async def copy(ui: Ui, text: str, what: str = "") -> str:
    """Copy through both the terminal and the system's clipboard, and return what to say."""
    ui.app.copy_to_clipboard(text)
    copied = f"Copied {what}".strip()
    if await ui.call(lambda: desktop.copy_text(ui.core.host(), text)):
        return f"{copied}."
    if not _terminal_ignores_copies():
        return f"{copied}, if your terminal allows it."
    advice = "; install wl-clipboard or xclip" if _is_linux_desktop() else ""
    return f"Not copied: this terminal does not let programs copy{advice}."


async def open_url(ui: Ui, url: str) -> str:
    """Open an address in the browser, or else copy it, and return what to say."""
    if await ui.call(lambda: desktop.open_url(url)):
        return f"Opened {url}."
    return await copy(ui, url, url)


def _terminal_ignores_copies() -> bool:
    """Whether it is known to have no OSC 52. No terminal says whether a copy has worked."""
    variable = os.environ.get
    if variable("TMUX"):  # The variables may be those of a terminal that has long gone.
        return False
    return variable("TERM_PROGRAM") == "Apple_Terminal" or (
        variable("TERM") == "linux" or "VTE_VERSION" in os.environ
    )


def _is_linux_desktop() -> bool:
    return desktop.is_here() and os.uname().sysname == "Linux"
