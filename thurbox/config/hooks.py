"""The [[hooks]] tables of settings.toml and .thurbox.toml: gates and event hooks."""

from fnmatch import fnmatchcase
from typing import Annotated

from msgspec import Meta

from thurbox.config.typed_toml import BadKey, Table, suggestion
from thurbox.model import EventKind

GATES = (
    "before:task.create",
    "before:worktree.create",
    "before:session.create",
    "before:session.delete",
)


class Hook(Table, frozen=True):
    on: str
    run: Annotated[str, Meta(min_length=1)]
    timeout_secs: Annotated[int, Meta(gt=0)] = 60

    def __post_init__(self) -> None:
        if not any(map(self.matches, (*GATES, *EventKind))):
            advice = suggestion(self.on, [*GATES, *EventKind])
            raise BadKey("on", f"no gate or event matches {self.on!r}; {advice}")

    def matches(self, name: str) -> bool:
        # "*" means every event; a gate can refuse things, so it must be asked for as one.
        same_kind = name.startswith("before:") == self.on.startswith("before:")
        return same_kind and fnmatchcase(name, self.on)
