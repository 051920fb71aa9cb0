"""Commands that add, edit, delete and trust projects."""

from functools import partial

from thurbox.ops.actions import projects
from thurbox.ops.admin import protect
from thurbox.ops.project_files import read_project_file, untrusted_repositories
from thurbox.ops.refs import find_session
from thurbox.ops.sessions.projects import find_project
from thurbox.tui.dialogs.confirm import confirm
from thurbox.tui.dialogs.project import ProjectForm
from thurbox.tui.dialogs.trust import TrustDialog
from thurbox.tui.look.sessions import list_names
from thurbox.tui.look.words import count
from thurbox.tui.ui import Ui, Unavailable, Undo


async def new_project(ui: Ui) -> None:
    if project := await ui.ask(ProjectForm(ui, None)):
        await ui.app.main.reveal(project["id"])


async def edit_project(ui: Ui) -> None:
    protect(ui.project.id, "edited")
    await ui.ask(ProjectForm(ui, ui.project))


async def delete_project(ui: Ui) -> None:
    project = ui.project
    protect(project.id, "deleted")
    members = [s for s in ui.overview.sessions.values() if s.project_id == project.id]
    outcome = "Its repositories are not touched, and you can undo this."
    if members:
        sessions = f"{count(len(members), 'session')}: {list_names(members)}"
        outcome = f"This also deletes {sessions}.\n\n{outcome}"
    if await confirm(ui, f"Delete the project {project.name}?", outcome, "delete"):
        async with ui.undo_lock:
            await ui.change(lambda: projects.delete_project(ui.core, find_project(project.id)))
            ui.undoable.append(Undo("delete", lambda: restore_project(ui, project.id)))
        ui.flash(f"Deleted {project.name}. Press {ui.keymap.way_to('undo')} to undo.")


async def restore_project(ui: Ui, project_id: str) -> None:
    def restore() -> list[str]:
        if project_id in ui.overview.projects:
            return []  # It has been restored some other way since.
        return projects.restore_project(ui.core, project_id).notes

    ui.show_notes(await ui.change(restore))
    session = ui.overview.last_used(project_id)
    await ui.app.main.reveal(session.id if session else project_id)
    ui.flash("Restored the project.")


async def trust(ui: Ui) -> None:
    session, project = ui.view.session, ui.project
    host = session.host if session else project.host
    if session:
        files = await ui.read(lambda: untrusted_repositories(ui.core, find_session(session.id)))
    else:
        files = await ui.read(
            lambda: [read_project_file(ui.core, project.host, r) for r in project.repos]
        )
    if not (untrusted := [found for found in files if not found.trusted]):
        raise Unavailable("no .thurbox.toml here is waiting to be trusted")
    for found in untrusted:
        if not await ui.ask(TrustDialog(ui, found)):
            return
        digest = found.file.digest()
        # Keys wait for it, since the next one is meant for a session that has started.
        await ui.read(partial(projects.trust_project, ui.core, found.repo, host, digest=digest))
        await ui.reload()
    ui.flash("Trusted.")
