"""Options for the fields that pick a folder."""

import os
from collections.abc import Callable, Iterable

from thurbox.ops.checkouts.repositories import subfolders
from thurbox.ops.sessions.choices import repository_choices
from thurbox.tui.dialogs.fields import Pick, Suggest
from thurbox.tui.dialogs.form import Form
from thurbox.tui.dialogs.typing import Option
from thurbox.tui.look.words import short_path
from thurbox.tui.ui import Ui

PATH_ADVICE = "Type part of a name, or a path that starts with ~ or /"


def folder_options(ui: Ui, paths: Iterable[str]) -> list[Option]:
    projects = {repo: p.name for p in ui.overview.projects.values() for repo in p.repos}
    return [Option(path, short_path(path), projects.get(path, "")) for path in dict.fromkeys(paths)]


def path_completer(ui: Ui, host: Callable[[], str]) -> Suggest:
    """Suggest, for text that begins like a path, itself and the folders that it is the start of."""

    async def suggest(text: str) -> list[Option]:
        if not text.startswith(("/", "~", "./", "../")) and text not in (".", ".."):
            return []
        name = host()
        if name == "local" and text[0] == ".":
            text = os.path.abspath(text) + "/" * text.endswith("/")
        found = await ui.read(lambda: subfolders(ui.core, name, text))
        is_unfinished = found and text not in found and not text.endswith(("/", "~"))
        # Spelt as in the fixed list, so that a folder is not offered twice.
        spelt = os.path.expanduser if name == "local" else str
        return [Option(spelt(path), path) for path in (found if is_unfinished else [text, *found])]

    return suggest


def selected_repositories(ui: Ui) -> list[str]:
    """The selected session's repository, then the rest of its project's."""
    session, project = ui.view.session, ui.view.project
    if project and project.is_admin:
        return []
    # A session in a container or VM has paths of that place.
    is_at_home = session and project and session.host == project.host
    own = [session.repo_path] if session and is_at_home else []
    return [*own, *(project.repos if project else ())]


async def choose_folder(ui: Ui, heading: str, host: str) -> str | None:
    paths = [*selected_repositories(ui), *await ui.read(lambda: repository_choices(ui.core, host))]
    complete = path_completer(ui, lambda: host)
    field = Pick("Folder", folder_options(ui, paths), advice=PATH_ADVICE, suggest=complete)

    def prepare() -> Callable[[], str]:
        path = field.value
        return lambda: path

    return await ui.ask(Form(ui, heading, "look there", [field], prepare))
