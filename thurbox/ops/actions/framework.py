"""How an action is declared, and the check against the policy table that runs before it."""

import inspect
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Generic, NamedTuple, NoReturn, ParamSpec, TypeVar

from thurbox.ops import policy
from thurbox.ops.core import Core
from thurbox.ops.tasks import requests
from thurbox.store.sessions import Project, Session

P = ParamSpec("P")
T = TypeVar("T")

Json = dict[str, Any]  # An object whose keys docs/cli.md lists.
Tell = Callable[[Sequence[str]], None]  # Shows notes at once, before an action goes on to wait.


class Noted(NamedTuple, Generic[T]):
    """A result, with remarks for the user."""

    result: T
    notes: list[str]


@dataclass
class Action:
    verb: str
    unchecked: Callable[..., Any]  # Called directly only for a request that is approved.
    ask: Callable[..., NoReturn] | None
    tool: str | None
    only_adds: bool

    def __call__(self, *args: Any, **options: Any) -> Any:
        if not policy.is_for_anyone(self.verb):
            self._authorize(*args, **options)
        return self.unchecked(*args, **options)

    def _authorize(self, *args: Any, **options: Any) -> None:
        given = inspect.signature(self.unchecked).bind(*args, **options).arguments
        core = given.pop("core")
        first = given.pop(next(iter(given), ""), None)
        target = first if isinstance(first, policy.Target) else None
        if policy.check(core, self.verb, target) == policy.REQUEST:
            if self.ask:
                self.ask(*args, **options)
            assert isinstance(target, Session | Project)
            ask_for(core, self.verb, target, **given)


_declared: dict[str, Action] = {}


def action(
    verb: str,
    *,
    tool: str | None = None,
    only_adds: bool = False,
    ask: Callable[..., NoReturn] | None = None,
) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Declare a function to be the action whose row in `policy.TABLE` is `verb`.

    It takes the core, and then its target if it has one. Only an action that anyone may call
    can do without the core.

    With `tool`, thurbox-mcp offers it under that name. The docstring then describes the tool, and
    each argument but the target is `Annotated` with its own description. A tool that starts with
    `list_` or `get_` is marked as reading, and any other as destructive unless it `only_adds`.

    Where the policy says that the caller must ask, `ask` is called in its place, with the same
    arguments. Without one, the request is for this very call.
    """

    def declare(function: Callable[P, T]) -> Callable[P, T]:
        _declared[verb] = Action(verb, function, ask, tool, only_adds)
        return _declared[verb]

    return declare


def ask_for(core: Core, verb: str, target: Session | Project, **options: Any) -> NoReturn:
    """Ask the operator for one call of an action. `options` must be fit for JSON."""
    noun = "project" if isinstance(target, Project) else "session"
    options = {key: value for key, value in options.items() if value not in (None, False)}
    facts = {key: "yes" if value is True else str(value) for key, value in options.items()}
    summary = f"run `{verb}` on {target.name}"
    arguments = {f"{noun}_id": target.id, "options": options}
    requests.ask(core, verb, summary, {noun: target.name, **facts}, arguments)


def all_actions() -> dict[str, Action]:
    """Load every module of this package, and return the actions by verb."""
    package = import_module(__package__)
    for module in pkgutil.iter_modules(package.__path__, f"{__package__}."):
        import_module(module.name)
    return _declared
