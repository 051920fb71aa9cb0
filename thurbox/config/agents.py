"""agents.toml."""

import re
from typing import Annotated

from msgspec import Meta, field

from thurbox.config.typed_toml import BadKey, Table, refuse_repeats, suggestion

RULE_NAMES = (
    "blocked",
    "working",
    "idle",
    "title_blocked",
    "title_working",
    "title_idle",
    "input",
    "draft",
    "question",
)


class AgentEntry(Table, frozen=True):
    """One [[agents]] table. None means "not given", so that a built-in keeps its own value."""

    name: Annotated[str, Meta(min_length=1)]
    command: str | None = None
    args: tuple[str, ...] | None = None
    new_session_args: tuple[str, ...] | None = None
    resume_args: tuple[str, ...] | None = None
    fork_args: tuple[str, ...] | None = None
    prompt_flag: str | None = None
    model_flag: str | None = None
    adapter: str | None = None
    signals: bool | None = None
    enter_pause: Annotated[float, Meta(ge=0, le=5)] | None = None
    rules: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if " -" in (self.command or "").rpartition("/")[2]:
            raise BadKey("command", "name only the program here, and its options in args")
        for name, pattern in self.rules.items():
            if name not in RULE_NAMES:
                raise BadKey(f"rules.{name}", f"no such rule; {suggestion(name, RULE_NAMES)}")
            try:
                re.compile(pattern)
            except (re.error, OverflowError, RecursionError) as error:
                raise BadKey(f"rules.{name}", f"not a regular expression: {error}") from None


class AgentsFile(Table, frozen=True):
    default: str | None = None
    agents: tuple[AgentEntry, ...] = ()

    def __post_init__(self) -> None:
        refuse_repeats("agents", [entry.name for entry in self.agents])
