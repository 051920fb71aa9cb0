"""Commands for catching up: search, the digest, and snoozing."""

from functools import partial

from thurbox.ops.actions.catching_up import snooze_session
from thurbox.ops.sessions import digest as digests
from thurbox.tui.commands.shared import for_each_session
from thurbox.tui.commands.trash import restore
from thurbox.tui.dialogs.choose import Choose
from thurbox.tui.dialogs.confirm import confirm
from thurbox.tui.dialogs.digest import DigestDialog
from thurbox.tui.dialogs.search import SearchDialog
from thurbox.tui.dialogs.typing import Option
from thurbox.tui.look.sessions import name_or_count
from thurbox.tui.ui import Ui

_SNOOZES = {"1h": "an hour", "15m": "15 minutes", "4h": "four hours", "1d": "a day"}


async def search_all(ui: Ui) -> None:
    """Search, beginning with the filter's text. A filter that matches nothing is cleared."""
    text = ui.filter
    if text and not any(map(ui.listed, ui.overview.sessions.values())):
        ui.filter = ""
        ui.app.main.redraw()
    if hit := await ui.ask(SearchDialog(ui, text)):
        await _go_to(ui, hit.session_id, hit.session_name)


async def digest(ui: Ui) -> None:
    since = ui.app.viewing.away_since or await ui.read(digests.default_start)
    if entry := await ui.ask(DigestDialog(ui, since)):
        await _go_to(ui, entry.session_id, entry.session_name)


async def welcome_back(ui: Ui, since: int) -> None:
    """Show what happened during an absence, if anything did. It never interrupts typing."""
    if not (entries := await ui.call(partial(digests.digest, ui.core, since))):
        return
    if ui.dialog or ui.app.main.typing or not ui.app.viewing.is_just_back:
        key = f" Press {face}." if (face := ui.keymap.face("digest")) else ""
        ui.app.toast(f"While you were away: {digests.summary(entries)}.{key}", about="digest")
    else:
        ui.perform("digest")


async def snooze(ui: Ui) -> None:
    """Snooze the marked sessions or the selected one; or, if they all are snoozed, end that."""
    sessions, duration = ui.targets, None
    if not all(session.snoozed_until for session in sessions):
        options = [
            Option(value, f"For {words}", aliases=(value,)) for value, words in _SNOOZES.items()
        ]
        if not (duration := await ui.ask(Choose(ui, f"Snooze {name_or_count(sessions)}", options))):
            return
    op = partial(snooze_session, ui.core, duration=duration or "0s")
    if done := await for_each_session(ui, sessions, op):
        for session in done:
            ui.app.withdraw_toast(session.id)
        who = name_or_count(done)
        ui.flash(f"Snoozed {who} for {_SNOOZES[duration]}." if duration else f"Unsnoozed {who}.")


async def _go_to(ui: Ui, session_id: str, name: str) -> None:
    if session_id in ui.overview.sessions:
        await ui.app.main.reveal(session_id)
    elif await confirm(ui, f"Restore {name}?", "It is in the trash.", "restore"):
        await restore(ui, [session_id])
