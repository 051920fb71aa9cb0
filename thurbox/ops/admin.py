"""The rules of the Admin session, the agent that manages thurbox. ops.admin_setup starts it."""

from typing import Any

from thurbox.errors import ThurboxError
from thurbox.hosts.local import LOCAL
from thurbox.ops.core import Core
from thurbox.ops.installation import lasting_command
from thurbox.store.admin import ADMIN_PROJECT, is_dormant
from thurbox.store.sessions import Session

SERVER_NAME = "thurbox"


def is_admin(project_id: str) -> bool:
    return project_id == ADMIN_PROJECT


def is_untouched(session: Session) -> bool:
    """An Admin that the operator has not used yet, and which so has no claim on them."""
    return is_admin(session.project_id) and is_dormant(session.id)


def protect(project_id: str, done_to_it: str) -> None:
    """Refuse to do this to the Admin project or its session."""
    if is_admin(project_id):
        raise ThurboxError(
            f"Admin is built in, so it cannot be {done_to_it}; "
            "to turn it off, put admin = false in settings.toml"
        )


def refuse_company(core: Core, new: Session) -> None:
    if is_admin(new.project_id) or (new.host == LOCAL and new.cwd == folder(core)):
        raise ThurboxError(
            "Admin is built in and has one session only; choose another project or folder"
        )


def folder(core: Core) -> str:
    return str(core.paths.data_dir / "admin")


def server_entry(core: Core) -> dict[str, Any]:
    """The command, args and env with which a client starts this installation's thurbox-mcp."""
    command, *args = lasting_command("thurbox-mcp")
    variables = core.paths.as_environment() | _tmux_folder(core)
    return {"command": command, "args": args, "env": variables}


def _tmux_folder(core: Core) -> dict[str, str]:
    """Most clients give a server few of their variables, and this one locates the socket."""
    return {name: value for name, value in core.environment.items() if name == "TMUX_TMPDIR"}
