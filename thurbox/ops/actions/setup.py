"""Checking and configuring the installation.

Those that take no core work whatever state the store is in.
"""

from typing import Annotated, TypedDict

from thurbox.hosts.local import LOCAL
from thurbox.ops.actions.framework import Json, action
from thurbox.ops.core import Core
from thurbox.ops.setup import config_templates, doctor, editor
from thurbox.store.sessions import Session


class Validated(TypedDict):
    valid: bool
    files: list[str]


class EditorCommand(TypedDict):
    command: str


@action("doctor", tool="list_doctor_checks")
def diagnose() -> list[Json]:
    """Check tmux, git, the configuration, the store and the disk. Each check says if it is `ok`."""
    return doctor.diagnose()


@action("doctor --deep", tool="run_deep_doctor", only_adds=True)
def diagnose_deeply(
    core: Core, host: Annotated[str, "A host from hosts.toml."] = LOCAL
) -> list[Json]:
    """Check a host's tools, then take a scratch session through its whole life there."""
    return doctor.diagnose_deeply(host)


@action("config validate")
def validate_config() -> Validated:
    """Check the user's files, and this folder's .thurbox.toml."""
    return Validated(valid=True, files=doctor.validate_config())


@action("config show", tool="get_config")
def show_config() -> Json:
    """Get thurbox's folders, and the settings, agents and hosts in force."""
    return doctor.show_config()


@action("editor get", tool="get_editor_command")
def get_editor(core: Core) -> EditorCommand:
    """Get the command with which the dashboard opens a session's folder. Empty means $VISUAL or
    $EDITOR."""
    return EditorCommand(command=editor.get_editor(core))


@action("editor set", tool="set_editor_command")
def set_editor(
    core: Core, command: Annotated[str, "Such as `code -n`. Empty clears it."]
) -> EditorCommand:
    """Set the command with which the dashboard opens a session's folder."""
    return EditorCommand(command=editor.set_editor(core, command))


@action("dashboard editor")
def open_in_editor(core: Core, session: Session) -> None:
    editor.open_in_editor(core, session)


@action("dashboard editor at line")
def open_at_line(core: Core, session: Session, folder: str, path: str, line: int) -> None:
    editor.open_at_line(core, session.host, folder, path, line)


@action("dashboard edit file")
def edit_config_file(core: Core, name: str) -> None:
    """Open a configuration file in the editor. A new one starts with examples."""
    editor.open_file_in_editor(core, config_templates.file_to_edit(core, name))


@action("dashboard theme")
def set_theme(core: Core, name: str) -> None:
    config_templates.file_to_edit(core, "settings.toml")  # A new one starts with examples.
    core.config.set_setting("theme", name)
