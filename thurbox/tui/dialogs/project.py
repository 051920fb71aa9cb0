"""The form for adding or editing a project."""

from collections.abc import Callable

from thurbox.ops.actions import projects
from thurbox.ops.actions.framework import Json
from thurbox.ops.sessions import choices
from thurbox.ops.sessions.projects import find_project
from thurbox.ops.state.overview import ProjectInfo
from thurbox.tui.dialogs.fields import Field, Pick, PickMany, Text
from thurbox.tui.dialogs.form import Form
from thurbox.tui.dialogs.places import folder_options, path_completer
from thurbox.tui.dialogs.typing import Option
from thurbox.tui.ui import Ui


class ProjectForm(Form[Json]):
    def __init__(self, ui: Ui, project: ProjectInfo | None) -> None:
        self._project = project
        hosts = [project.host] if project else ui.core.host_names()
        self._project_name = Text(
            "Name", project.name if project else "", "Named after its first repository"
        )
        self._host = Pick("Host", [Option(host, host) for host in hosts])
        self._host.disabled = len(hosts) == 1
        self._repos = PickMany(
            "Repositories",
            folder_options(ui, project.repos if project else ()),
            advice="Type a name or a path.",
            suggest=path_completer(ui, lambda: self._host.value),
        )
        self._loaded = ""
        fields: list[Field] = [self._project_name, self._repos, self._host]
        heading, verb = ("Edit project", "save") if project else ("New project", "add")
        super().__init__(ui, heading, verb, fields, self._prepare_save)

    async def chose(self, field: Field) -> None:
        if (host := self._host.value) != self._loaded:
            self._loaded = host
            paths = await self.ui.read(lambda: choices.repository_choices(self.ui.core, host))
            self._repos.offer(folder_options(self.ui, paths))

    def _prepare_save(self) -> Callable[[], Json]:
        core, old = self.ui.core, self._project
        name, repos, host = self._project_name.value or None, self._repos.values, self._host.value
        if old is None:
            return lambda: projects.create_project(core, name, repos, host)
        return lambda: projects.update_project(core, find_project(old.id), name, repos)
