"""Commands for what a pane shows: copying it, and opening its links."""

import posixpath

from thurbox.ops.actions.setup import open_at_line
from thurbox.ops.refs import find_session
from thurbox.ops.sessions.named_files import find_files
from thurbox.ops.state.overview import SessionInfo
from thurbox.tui import desktop
from thurbox.tui.commands.shared import in_editor
from thurbox.tui.dialogs.choose import Choose
from thurbox.tui.dialogs.typing import Option
from thurbox.tui.pane.history import History
from thurbox.tui.pane.links import Link, links_in
from thurbox.tui.ui import Ui, Unavailable

_MOST_LINKS = 300


async def copy(ui: Ui, text: str) -> None:
    ui.flash(await desktop.copy(ui, text))


async def links(ui: Ui) -> None:
    """Choose among the addresses and the lines of files that the pane has shown."""
    session, pane = ui.session, ui.view.pane
    key = pane.window[1] if pane and pane.window else session.id

    def read() -> list[Link]:
        found = links_in(History(ui.app.screens.history(session.host, key)))[:_MOST_LINKS]
        paths = [link.target for link in found if link.line is not None]
        files = find_files(ui.core, find_session(session.id), key, paths)
        return [link for link in found if link.line is None or link.target in files]

    if not (by_label := {link.label: link for link in await ui.read(read)}):
        raise Unavailable("the pane shows no web address, and no file with a line number")
    options = [
        Option(label, label, "browser" if link.line is None else "editor")
        for label, link in by_label.items()
    ]
    if chosen := await ui.ask(Choose(ui, "Open a link", options)):
        await open_link(ui, key, by_label[chosen])


async def open_link(ui: Ui, key: str, link: Link) -> None:
    """Open a link of the window `key`: an address in the browser, and a file in the editor."""
    if (line := link.line) is None:
        return ui.flash(await desktop.open_url(ui, link.target))
    session = find_session(_owner(ui, key).id)
    files = await ui.call(lambda: find_files(ui.core, session, key, [link.target]))
    if not (path := files.get(link.target)):
        return ui.flash(f"There is no file {link.target}.")
    folder = session.workspace or session.cwd
    if not path.startswith(f"{folder}/"):
        folder = posixpath.dirname(path)
    inside = posixpath.relpath(path, folder)
    return await in_editor(
        ui, link.label, lambda: open_at_line(ui.core, session, folder, inside, line)
    )


def _owner(ui: Ui, key: str) -> SessionInfo:
    """The session whose agent, shell or service runs in a window."""
    for session in ui.overview.sessions.values():
        if key.startswith(session.id):
            return session
    raise Unavailable("that session is gone")
