"""Steps that several commands share."""

from collections.abc import Callable, Sequence

from thurbox.errors import ThurboxError
from thurbox.model import State
from thurbox.ops.actions.framework import Json, Noted
from thurbox.ops.admin import protect
from thurbox.ops.refs import find_session
from thurbox.ops.sessions.running import is_safe_to_end
from thurbox.ops.sessions.terminal import with_busy_shells
from thurbox.ops.setup.editor import needs_terminal
from thurbox.ops.state.overview import SessionInfo
from thurbox.store.sessions import Session
from thurbox.tui.dialogs.confirm import confirm
from thurbox.tui.look.sessions import list_names, name_or_count
from thurbox.tui.ui import Ui


def unprotected(sessions: Sequence[SessionInfo], done_to_them: str) -> Sequence[SessionInfo]:
    """Return the sessions, or refuse if one is Admin, before any question is asked."""
    for session in sessions:
        protect(session.project_id, done_to_them)
    return sessions


async def may_interrupt(
    ui: Ui, sessions: Sequence[SessionInfo], verb: str, outcome: str, *, always: bool = False
) -> bool:
    """Whether to go ahead. It asks, unless this is just the selected session, at rest."""

    def look() -> dict[str, str]:
        rows = [find_session(session.id) for session in sessions]
        resting = [row for row in rows if is_safe_to_end(row) and row.state != State.STOPPED]
        in_shell = with_busy_shells(ui.core, resting)
        found = {row.id: f"It is {row.state}" for row in rows if not is_safe_to_end(row)}
        return found | dict.fromkeys(in_shell, "Something is running in its shell")

    why = await ui.read(look)
    busy = [session for session in sessions if session.id in why]
    selected = ui.view.session
    if not (always or busy) and selected and [s.id for s in sessions] == [selected.id]:
        return True
    if len(sessions) > 1:
        state = (
            f"{list_names(sessions)}."
            + f" This interrupts {list_names(busy)}." * bool(busy)
            + "\n\n"
        )
    else:
        state = f"{why[busy[0].id]}, and this interrupts it. " if busy else ""
    return await confirm(
        ui, f"{verb.capitalize()} {name_or_count(sessions)}?", state + outcome, verb
    )


async def for_each_session(
    ui: Ui, sessions: Sequence[SessionInfo], op: Callable[[Session], object]
) -> list[SessionInfo]:
    """Do an op to each session, and return those for which it worked. The rest are reported."""

    def attempt() -> dict[str, Exception]:
        errors = {}
        for session in sessions:
            try:
                op(find_session(session.id, deleted=True))
            except Exception as error:
                errors[session.id] = error
        return errors

    errors = await ui.change(attempt)
    if errors:
        causes = ((s.name, ui.explain(errors[s.id])) for s in sessions if s.id in errors)
        lines = (why if why.startswith(f"{name} ") else f"{name}: {why}" for name, why in causes)
        ui.report(ThurboxError("\n".join(lines)))
    return [session for session in sessions if session.id not in errors]


async def in_editor(ui: Ui, what: str, open_it: Callable[[], object]) -> None:
    """Run `open_it`, giving it the terminal if the editor needs one."""
    if needs_terminal(ui.core):
        ui.app.hand_over(open_it)
    else:
        await ui.call(open_it)
        ui.flash(f"Opened {what} in your editor.")
    if session := ui.view.session:
        ui.app.watchers.counter.recount(session.id)


def show_creation_notes(ui: Ui, created: Noted[Json]) -> Session:
    """Show what creating a session had to say, and return the session.

    The op's thread calls this, so that the notes show even if its form has been closed.
    """
    ui.show_notes([note for note in created.notes if "thurbox-cli project trust" not in note])
    return find_session(created.result["id"], deleted=True)


async def reveal_new_session(ui: Ui, session: Session | None) -> None:
    """Select a session that was just made, and say if it waits to be trusted."""
    if session:
        await ui.app.main.reveal(session.id)
        if session.awaits_trust:
            ui.flash(f"It waits for you to trust .thurbox.toml. Press {ui.keymap.way_to('trust')}.")
