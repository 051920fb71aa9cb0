"""Making a tool of each action that names one, from the action's signature and docstring."""

import inspect
from collections.abc import Callable, Sequence
from typing import Annotated, Any, get_args, get_origin

import msgspec

from thurbox.mcp.framework import Declared, Effect, Id, ProjectRef, Ref, Toolset, about, core, noted
from thurbox.ops.actions.framework import Action, Noted, all_actions
from thurbox.ops.prompts.queue import find_prompt
from thurbox.ops.refs import find_session
from thurbox.ops.review.comments import find_comment
from thurbox.ops.sessions.projects import find_project
from thurbox.ops.tasks.lifecycle import find_task
from thurbox.store.prompts import Prompt
from thurbox.store.review import Comment
from thurbox.store.sessions import Project, Session
from thurbox.store.tasks import Task

# Where an action takes a row: what a client gives in its place, and what finds the row by that.
_ROWS: dict[Any, tuple[Any, Callable[[Any], object]]] = {
    Session: (Ref, find_session),
    Session | None: (str | None, find_session),
    Project: (ProjectRef, find_project),
    Project | None: (str | None, find_project),
    Prompt: (Annotated[Id, about("The prompt's id.")], find_prompt),
    Comment: (Annotated[Id, about("The comment's id.")], find_comment),
    Task: (Annotated[Id, about("The task's id.")], find_task),
}
_BOUNDED: dict[Any, Any] = {int: Id, float | None: Annotated[float | None, about("", ge=0)]}
_ALIASES = {"everything": "all"}


def add_tools_of_actions(toolsets: Sequence[Toolset], default: Toolset) -> None:
    for verb, action in sorted(all_actions().items()):
        if action.tool:
            home = next((each for each in toolsets if verb.split()[0] in each.nouns), default)
            home.tools.append(_declared(action, action.tool))


def _declared(action: Action, name: str) -> Declared:
    parameters = dict(inspect.signature(action.unchecked).parameters)
    leading = [core] if parameters.pop("core", None) else []
    kinds = {key: _described(each.annotation)[0] for key, each in parameters.items()}

    def tool(**arguments: Any) -> Any:
        for key, value in arguments.items():
            if kinds[key] in _ROWS and value is not None:
                arguments[key] = _ROWS[kinds[key]][1](value)
        return _as_json(action(*(get() for get in leading), **arguments))

    tool.__name__, tool.__doc__ = name, action.unchecked.__doc__
    vars(tool)["__signature__"] = inspect.Signature(list(map(_for_clients, parameters.values())))
    effect: Effect = "adds" if action.only_adds else "destroys"
    return Declared(tool, "reads" if name.startswith(("list_", "get_")) else effect, {})


def _described(annotation: Any) -> tuple[Any, str | None]:
    """An argument's type, and its description if it has one."""
    return get_args(annotation) if get_origin(annotation) is Annotated else (annotation, None)


def _for_clients(parameter: inspect.Parameter) -> inspect.Parameter:
    kind, description = _described(parameter.annotation)
    kind = _ROWS[kind][0] if kind in _ROWS else _BOUNDED.get(kind, kind)
    if description:
        kind = Annotated[kind, about(description, alias=_ALIASES.get(parameter.name))]
    return parameter.replace(kind=parameter.KEYWORD_ONLY, annotation=kind)


def _as_json(result: Any) -> Any:
    """Notes go into an object as `notes`. An array has no place for them."""
    if not isinstance(result, Noted):
        return result
    data = msgspec.to_builtins(result.result)
    return noted(data, result.notes) if isinstance(data, dict) else data
