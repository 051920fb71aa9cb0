"""Commands that create, open, rename, mark, reorder, restart and stop sessions."""

from collections.abc import Awaitable, Callable, Sequence

from thurbox.config.keys import ACTIONS
from thurbox.errors import ThurboxError
from thurbox.model import AWAY, State
from thurbox.ops.actions import lifecycle, terminal
from thurbox.ops.actions.creating import create_sessions
from thurbox.ops.actions.framework import Noted, all_actions
from thurbox.ops.actions.lifecycle import rename_session, reorder, restart_session, stop_session
from thurbox.ops.actions.setup import open_in_editor
from thurbox.ops.actions.sleep import wake_session
from thurbox.ops.admin import protect
from thurbox.ops.refs import find_session
from thurbox.ops.sessions.drafting import Drafter
from thurbox.ops.sessions.projects import find_project
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.state.overview import SessionInfo
from thurbox.store.sessions import Session
from thurbox.tui.commands.project import edit_project
from thurbox.tui.commands.shared import (
    for_each_session,
    in_editor,
    may_interrupt,
    reveal_new_session,
    show_creation_notes,
    unprotected,
)
from thurbox.tui.dialogs.confirm import confirm
from thurbox.tui.dialogs.fields import Text
from thurbox.tui.dialogs.form import Form
from thurbox.tui.dialogs.new_session import SessionForm
from thurbox.tui.look.sessions import list_names, name_or_count
from thurbox.tui.ui import Ui, Unavailable


async def new(ui: Ui) -> None:
    def create(request: SessionRequest) -> Session:
        # The form may be sent before it has heard that the folder has no git.
        (made,), notes = create_sessions(
            ui.core, [Drafter(ui.core).with_worktree_if_possible(request)]
        )
        return show_creation_notes(ui, Noted(made, notes))

    await reveal_new_session(ui, await ui.ask(SessionForm(ui, "New session", "start", create)))


async def attach(ui: Ui) -> None:
    if ui.session.state in AWAY:
        advice = f"; press {ui.keymap.way_to('open')} to resume it" * (
            ui.session.state == State.STOPPED
        )
        raise Unavailable(f"it is {ui.session.state}{advice}")
    session = await ui.read(_finder(ui.session))
    ui.app.hand_over(lambda: terminal.attach(ui.core, session))


async def editor(ui: Ui) -> None:
    session = await ui.read(_finder(ui.session))
    await in_editor(ui, session.name, lambda: open_in_editor(ui.core, session))


async def edit(ui: Ui) -> None:
    if ui.view.project and not ui.view.session:
        return await edit_project(ui)
    session = ui.session
    protect(session.project_id, "edited")
    name = Text("Name", session.name)

    def prepare() -> Callable[[], list[str]]:
        text = name.value
        return lambda: rename_session(ui.core, find_session(session.id), text).notes

    ui.show_notes(await ui.ask(Form(ui, "Rename session", "rename", [name], prepare)) or [])
    return None


def mark(ui: Ui) -> None:
    ui.marked ^= {ui.session.id}
    ui.app.main.redraw()


def mark_all(ui: Ui) -> None:
    listed = frozenset(
        s.id for s in ui.overview.sessions.values() if ui.listed(s) and not s.is_admin
    )
    ui.marked = frozenset() if ui.marked >= listed else listed
    ui.app.main.redraw()


async def move_down(ui: Ui) -> None:
    await _move(ui, 1)


async def move_up(ui: Ui) -> None:
    await _move(ui, -1)


async def restart(ui: Ui, sessions: Sequence[SessionInfo] = ()) -> None:
    sessions = sessions or ui.targets
    if await may_interrupt(ui, sessions, "restart", "The conversation carries on."):
        ui.flash(f"Restarting {name_or_count(sessions)}…")
        if done := await for_each_session(
            ui, sessions, lambda session: restart_session(ui.core, session)
        ):
            ui.flash(f"Restarted {name_or_count(done)}.")


async def restart_fresh(ui: Ui) -> None:
    sessions, outcome = ui.targets, "A new conversation begins. The files stay."
    if await may_interrupt(ui, sessions, "restart", outcome, always=True):
        await for_each_session(
            ui, sessions, lambda session: restart_session(ui.core, session, fresh=True)
        )


async def restart_all(ui: Ui) -> None:
    lost = ui.overview.lost()
    stopped = lost or [s for s in ui.overview.sessions.values() if s.state == State.STOPPED]
    if not stopped:
        raise Unavailable("no session is stopped")
    outcome = f"Stopped on purpose: {list_names(stopped)}."
    if not lost and not await confirm(ui, f"Resume {name_or_count(stopped)}?", outcome, "resume"):
        return
    ui.flash(f"Bringing back {name_or_count(stopped)}…")
    outcomes = await ui.change(lambda: lifecycle.restart_all(ui.core, only_lost=bool(lost)))
    for result in outcomes:
        if not result["restarted"]:
            ui.report(ThurboxError(f"{result['session_name']}: {result['error']}"))


async def stop(ui: Ui) -> None:
    sessions = unprotected(ui.targets, "closed")
    if await may_interrupt(ui, sessions, "stop", "The files and the conversation are kept."):
        await for_each_session(ui, sessions, lambda session: stop_session(ui.core, session))


async def wake_to_type(ui: Ui, session: SessionInfo) -> None:
    await ui.read(lambda: wake_session(ui.core, find_session(session.id)))


def command_for_verb(verb: str) -> Callable[[Ui], Awaitable[None]]:
    """The command for a key that has none of its own: `session VERB`, on each chosen session."""

    async def command(ui: Ui) -> None:
        sessions, action = ui.targets, all_actions()[f"session {verb}"]
        if done := await for_each_session(ui, sessions, lambda session: action(ui.core, session)):
            ui.flash(f"{ACTIONS[verb].label.capitalize()}: done for {name_or_count(done)}.")

    return command


async def _move(ui: Ui, step: int) -> None:
    if ui.view is not ui.app.main.sessions_view or ui.filter:
        raise Unavailable("reorder in the Sessions view, with no filter")
    if session := ui.view.session:
        await ui.read(lambda: reorder(ui.core, find_session(session.id), step))
    else:
        project = ui.project
        await ui.read(lambda: reorder(ui.core, find_project(project.id), step))
    await ui.reload()


def _finder(session: SessionInfo) -> Callable[[], Session]:
    return lambda: find_session(session.id)
