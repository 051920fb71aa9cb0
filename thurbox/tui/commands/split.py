"""Commands that split the pane, and move, resize and close the panes of a split."""

from __future__ import annotations

from typing import TYPE_CHECKING

from thurbox.ops.actions.terminal import open_shell
from thurbox.ops.refs import find_session
from thurbox.ops.state.overview import SessionInfo
from thurbox.tmux.windows import service_key, shell_key
from thurbox.tui.dialogs.choose import Choose
from thurbox.tui.dialogs.typing import Option
from thurbox.tui.look.sessions import agent_and_host, look_of, service_look
from thurbox.tui.ui import Ui, Unavailable

if TYPE_CHECKING:
    from thurbox.tui.views.splits.area import SplitArea

_ROOM_FOR_SHELL_BESIDE = 110


async def side_by_side(ui: Ui) -> None:
    await _split(ui, side_by_side=True)


async def stack(ui: Ui) -> None:
    await _split(ui, side_by_side=False)


async def _split(ui: Ui, side_by_side: bool) -> None:
    """Split with the marked sessions, or else ask what to put in the new pane."""
    sessions = ui.targets if len(ui.marked) > 1 else [ui.session]
    splits, session = await _splits(ui, sessions[0]), sessions[0]
    if len(sessions) > 1:
        splits.tile([each.id for each in sessions], side_by_side)
        ui.marked = frozenset()
        return ui.app.main.redraw()
    splits.require_free_pane(session.id)
    shown = splits.keys_beside(session.id)
    if not (options := [option for option in _choices(ui, session) if option.value not in shown]):
        raise Unavailable("there is nothing else to show; start another session first")
    heading = f"Show {'beside' if side_by_side else 'below'} {session.name}"
    if (key := await ui.ask(Choose(ui, heading, options))) == shell_key(session.id):
        await _show_shell(ui, splits, session, side_by_side)
    elif key:
        splits.add(
            session.id, key if key in ui.overview.sessions else session.id, key, side_by_side
        )
        _go_to(ui, key)
    return None


def _choices(ui: Ui, session: SessionInfo) -> list[Option]:
    """A session's shell and logs, and then the sessions, the last used first."""
    options = [Option(shell_key(session.id), "Its shell", "", ("terminal",))]
    for service in session.services:
        key = service_key(session.id, service.name)
        options.append(Option(key, f"Log of {service.name}", service_look(service).word))
    for other in sorted(ui.overview.sessions.values(), key=lambda s: (s.is_admin, -s.last_used_at)):
        look, project = look_of(other), ui.overview.projects[other.project_id].name
        note = f"{project} · {agent_and_host(other)} · {look.word}"
        options.append(Option(other.id, other.name, note))
    return options


async def shell(ui: Ui) -> None:
    """Open the selected session's shell and type into it, or hide it."""
    session = ui.session
    splits = await _splits(ui, session)
    if shell_key(session.id) in splits.keys_beside(session.id):
        splits.remove_window(shell_key(session.id))
        return ui.app.main.redraw()
    splits.require_free_pane(session.id)
    width = splits.pane.outer_size.width if splits.pane else ui.app.size.width * 7 // 10
    return await _show_shell(ui, splits, session, width >= _ROOM_FOR_SHELL_BESIDE)


async def _show_shell(ui: Ui, splits: SplitArea, session: SessionInfo, side_by_side: bool) -> None:
    # Keys wait, since those typed next are meant for the shell.
    key = await ui.read(lambda: open_shell(ui.core, find_session(session.id)))
    splits.add(session.id, session.id, key, side_by_side)
    if _go_to(ui, key) and splits.pane:
        ui.app.main.type_into(splits.pane)


def next_panel(ui: Ui) -> None:
    _go_to(ui, _shown_split(ui).next_pane.member.key)


def other_pane(ui: Ui) -> None:
    """Type into the next pane of the split."""
    ui.app.main.type_into(_shown_split(ui).next_pane)


def zoom_pane(ui: Ui) -> None:
    _shown_split(ui).toggle_zoom()
    ui.app.main.redraw()


def close_pane(ui: Ui) -> None:
    """Take the current pane out of the split, and go to one that stays. No program ends."""
    splits = _shown_split(ui)
    assert splits.pane
    session_id, key = splits.pane.member
    rest = [other for other in splits.keys_beside(session_id) if other in ui.overview.sessions]
    staying = next((other for other in rest if key == session_id != other), session_id)
    _go_to(ui, staying)
    splits.remove_window(key)
    ui.app.main.redraw()


def widen_pane(ui: Ui) -> None:
    _grow(ui, 1, side_by_side=True)


def narrow_pane(ui: Ui) -> None:
    _grow(ui, -1, side_by_side=True)


def heighten_pane(ui: Ui) -> None:
    _grow(ui, 1, side_by_side=False)


def shorten_pane(ui: Ui) -> None:
    _grow(ui, -1, side_by_side=False)


def _grow(ui: Ui, direction: int, *, side_by_side: bool) -> None:
    _shown_split(ui).grow(side_by_side, direction)
    ui.app.main.redraw()


async def _splits(ui: Ui, session: SessionInfo) -> SplitArea:
    """The splits, with this session on screen in the Sessions view."""
    main = ui.app.main
    await main.switch("sessions")
    if main.view.session is None or main.view.session.id != session.id:
        await main.reveal(session.id)
    return await main.sessions_view.pane_area.load_splits()


def _shown_split(ui: Ui) -> SplitArea:
    if splits := ui.app.main.split:
        return splits
    key = ui.keymap.face("side_by_side") or ui.keymap.face("palette")
    raise Unavailable(f"there is no split here; {key} makes one")


def _go_to(ui: Ui, key: str) -> bool:
    """Make a window of the split the current one. False if the operator has gone elsewhere."""
    main = ui.app.main
    main.redraw()
    return not main.typing and main.sessions_view.go_to_pane(key)
