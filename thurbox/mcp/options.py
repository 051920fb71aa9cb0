"""The options of a new session, which create_session and new_task both take."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, get_type_hints

import msgspec

from thurbox.errors import UsageError
from thurbox.mcp.framework import Function, Json, about
from thurbox.ops.sessions.request import SessionRequest

# An argument's name, where it is not that of the request's field.
SPELLINGS = {"mcp_server": "mcp_servers", "skill": "skills"}

_DESCRIPTIONS = {
    "name": "A unique name. By default, one is made.",
    "repo_path": "The absolute path of the repository or folder. Needed unless checkout is given.",
    "prompt": "The first prompt.",
    "role": "A name from list_roles.",
    "access": "What the agent may do unasked; never more than the calling session may.",
    "worktree_branch": "Work in a new git worktree, on this branch.",
    "worktree": "Work in a new git worktree, on a branch named for you.",
    "base_branch": "What the worktree's branch starts from. By default, the default branch.",
    "pr": "Work on this pull request, by number or URL. One from a fork needs a box.",
    "mcp_server": "Names from list_mcp_servers.",
    "skill": "Names from list_skills.",
    "agent": "An agent's name, or `shell`. By default, the operator's default agent.",
    "model": "The agent's model, as its CLI names it.",
    "agent_arg": "More arguments for the agent's command line.",
    "command": "A program and its arguments, to run in place of an agent.",
    "add_repo": "More repositories, each PATH[@BASE], with worktrees on the same branch.",
    "add_dir": "More folders, as they are.",
    "checkout": "Work in this session's checkout; `self` is the caller's.",
    "parent": "The session that leads it, and is told when it fails or exits.",
    "project": "A project's id or name. By default, the repository's.",
    "host": "A host from hosts.toml. Paths are then paths there.",
    "container": "Work on a clone, in a container of this template; `starting` while it builds.",
    "vm": "Work on a clone, in a virtual machine of this image. It is `starting` while that boots.",
    "cluster": "Work on a clone, in a pod on this cluster from list_hosts; `starting` until then.",
    "share_login": "Copy the agent's login into the container, VM or pod.",
}


def session_options(*left_out: str) -> Callable[[Function], Function]:
    """Put them in the place of a tool's **options, typed as SessionRequest's fields are."""
    types = get_type_hints(SessionRequest)
    options = [
        inspect.Parameter(
            SPELLINGS.get(field, field),
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[types[field] | None, about(description)],
        )
        for field, description in _DESCRIPTIONS.items()
        if field not in left_out
    ]

    def decorate(function: Function) -> Function:
        *own, _ = inspect.signature(function).parameters.values()
        vars(function)["__signature__"] = inspect.Signature([*own, *options])
        return function

    return decorate


def request_from(options: Json, *, needs_place: bool = True) -> SessionRequest:
    # The server's own folder, which thurbox-cli would take, means nothing to a client.
    if needs_place and options["repo_path"] is None and options["checkout"] is None:
        raise UsageError("repo_path is missing; give the absolute path of a repository or folder")
    fields = {argument: field for field, argument in SPELLINGS.items()}
    given: dict[str, Any] = {fields.get(k, k): v for k, v in options.items() if v is not None}
    return msgspec.convert(given, SessionRequest)
