"""The [notifications] table of settings.toml."""

from typing import Literal

from thurbox.config.typed_toml import Table

Occasion = Literal["needs-you", "done", "failed"]


class Notifications(Table, frozen=True):
    on: tuple[Occasion, ...] = ("needs-you", "done", "failed")
    toast: bool = True
    bell: bool = True
    terminal: bool = True  # the terminal's own notification
    desktop: bool = True
    urls: tuple[str, ...] = ()  # for apprise
    include_text: bool = False  # whether questions, errors and titles may go to `urls`
