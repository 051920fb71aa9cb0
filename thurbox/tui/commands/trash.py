"""Commands that delete, restore and purge, and the undo key."""

from collections.abc import Sequence
from functools import partial

from thurbox.ops.actions import trash
from thurbox.ops.actions.trash import delete_session, restore_session
from thurbox.ops.refs import deleted_sessions, find_deleted, find_session
from thurbox.ops.review.landed import landed_sessions
from thurbox.ops.review.unlanded import unlanded_words, unlanded_work
from thurbox.ops.state.overview import SessionInfo
from thurbox.store.sessions import Session
from thurbox.tui.commands.project import delete_project, restore_project
from thurbox.tui.commands.shared import for_each_session, may_interrupt, unprotected
from thurbox.tui.dialogs.confirm import confirm
from thurbox.tui.dialogs.trash import TrashDialog
from thurbox.tui.look.sessions import name_or_count
from thurbox.tui.look.words import ago, count, sentence, size
from thurbox.tui.ui import Ui, Unavailable, Undo

# Pressed from habit, for whatever runs in the pane.
_ALWAYS_ASK = ("ctrl+c", "ctrl+d")


async def delete(ui: Ui) -> None:
    if not (ui.view.session or ui.marked) and ui.view.project:
        await delete_project(ui)
        return
    await _delete(ui, unprotected(ui.targets, "deleted"), always_ask=ui.key in _ALWAYS_ASK)


async def delete_merged(ui: Ui) -> None:
    ui.flash("Looking for merged work…")
    landed, notes = await ui.read(lambda: landed_sessions(ui.core))
    ui.app.main.end_flash()
    ui.show_notes(notes)
    if not (sessions := [s for row in landed if (s := ui.overview.sessions.get(row.id))]):
        raise Unavailable("no session's work has all been merged")
    await _delete(ui, sessions, always_ask=True)


async def _delete(ui: Ui, sessions: Sequence[SessionInfo], *, always_ask: bool) -> None:
    days = count(ui.core.config.settings.trash_days, "day")
    outcome = f"You can undo this, with every file, for {days}."
    if len(sessions) > 1:
        rows = await ui.read(lambda: [find_session(session.id) for session in sessions])
        outcome = await _unlanded_warning(ui, rows) + outcome
    if await may_interrupt(ui, sessions, "delete", outcome, always=always_ask):
        async with ui.undo_lock:
            if done := await for_each_session(
                ui, sessions, lambda session: delete_session(ui.core, session)
            ):
                ui.undoable.append(Undo("delete", lambda: restore(ui, [s.id for s in done])))
                ui.flash(
                    f"Deleted {name_or_count(done)}. Press {ui.keymap.way_to('undo')} to undo."
                )


async def undo(ui: Ui) -> None:
    if ui.undo_lock.locked():
        ui.let_keys_pass()
    async with ui.undo_lock:
        last = ui.undoable.pop() if ui.undoable else None
    if last:
        await last.take_back()
    elif deleted := await ui.read(deleted_sessions):
        outcome = f"It is the last one deleted ({ago(deleted[0].deleted_at or 0)})."
        if await confirm(ui, f"Restore {deleted[0].name}?", outcome, "restore"):
            await restore(ui, [deleted[0].id])
    else:
        raise Unavailable("there is nothing to undo")


async def restore(ui: Ui, session_ids: Sequence[str]) -> None:
    def bring_back(session_id: str) -> list[str]:
        if find_session(session_id, deleted=True).deleted_at is None:
            return []  # It has been restored some other way since.
        return restore_session(ui.core, find_deleted(session_id)).notes

    restored: list[SessionInfo] = []
    for session_id in session_ids:
        try:
            ui.show_notes(await ui.change(partial(bring_back, session_id)))
        except Exception as error:
            ui.report(error)
        restored += filter(None, [ui.overview.sessions.get(session_id)])
    if restored:
        await ui.app.main.reveal(restored[0].id)
        ui.flash(f"Restored {name_or_count(restored)}.")


async def deleted(ui: Ui) -> None:
    chosen = await ui.ask(TrashDialog(ui, partial(purge, ui)))
    if isinstance(chosen, Session):
        await restore(ui, [chosen.id])
    elif chosen:
        await restore_project(ui, chosen.id)


async def purge(ui: Ui, sessions: Sequence[Session] = ()) -> None:
    if not (sessions := sessions or await ui.read(deleted_sessions)):
        raise Unavailable("the trash is empty")
    what = sessions[0].name if len(sessions) == 1 else count(len(sessions), "deleted session")
    weight = sum(session.trash_bytes or 0 for session in sessions)
    outcome = "Uncommitted and ignored files are destroyed. Branches with unmerged work are kept."
    outcome += " This cannot be undone."
    outcome += f" It frees {size(weight)}." * bool(weight)
    outcome = await _unlanded_warning(ui, sessions) + outcome
    if await confirm(ui, f"Purge {what} for good?", outcome, "purge"):
        ui.undoable.clear()  # Or `undo` would seem to apply to this, and reach something older.
        done, _ = await ui.change(lambda: trash.purge(ui.core, sessions))
        ui.flash(f"Purged {count(len(done['purged']), 'session')}: {size(done['freed_bytes'])}.")
        ui.show_notes(done["errors"])


async def _unlanded_warning(ui: Ui, sessions: Sequence[Session]) -> str:
    """A paragraph that names those that hold work which has not landed, if any do."""
    held = await ui.read(lambda: unlanded_work(ui.core, sessions))
    return "".join(f"{sentence(words)}.\n\n" for words in unlanded_words(sessions, held))
