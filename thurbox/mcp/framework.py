"""What all tools share: how one is declared, the core, and common kinds of argument."""

from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

from pydantic import Field

from thurbox.ops.core import Core

Json = dict[str, Any]
Function = TypeVar("Function", bound=Callable[..., Any])
# "destroys" is for what removes or replaces something, or runs whatever it is given.
Effect = Literal["reads", "adds", "destroys"]

Ref = Annotated[str, Field(description="A session's id, its name, or the start of its id.")]
ProjectRef = Annotated[str, Field(description="A project's id or name.")]
Id = Annotated[int, Field(ge=0, le=2**63 - 1)]
Timeout = Annotated[
    float | None, Field(ge=0, description="Give up after this many seconds. By default, never.")
]
Raw = Annotated[bool, Field(description="Let a leading / or ! be a command of the agent's.")]

serving: ContextVar[Core] = ContextVar("serving")
core = serving.get


class Declared(NamedTuple):
    function: Callable[..., Any]
    effect: Effect
    synonyms: Mapping[str, str]


class Toolset:
    def __init__(self, title: str, *nouns: str) -> None:
        """It also gets the tools made from the actions whose verbs begin with these nouns."""
        self.title, self.nouns = title, nouns
        self.tools: list[Declared] = []

    def tool(self, effect: Effect, **synonyms: str) -> Callable[[Function], Function]:
        """The docstring is for a model. A synonym is another spelling of an argument."""

        def declare(function: Function) -> Function:
            self.tools.append(Declared(function, effect, synonyms))
            return function

        return declare


def about(description: str, **constraints: Any) -> Any:
    return Field(description=description, **constraints)


def noted(result: Mapping[str, Any], notes: Sequence[str]) -> Json:
    """With the remarks that thurbox-cli prints on stderr."""
    return {**result, "notes": list(dict.fromkeys(notes))} if notes else dict(result)
