"""agents.toml."""

from typing import Annotated

from msgspec import Meta

from thurbox.config.typed_toml import Table, refuse_repeats


class AgentEntry(Table, frozen=True):
    """One [[agents]] table. None means "not given", so that a built-in keeps its own value."""

    name: Annotated[str, Meta(min_length=1)]
    command: str | None = None
    args: tuple[str, ...] | None = None
    new_session_args: tuple[str, ...] | None = None
    resume_args: tuple[str, ...] | None = None
    fork_args: tuple[str, ...] | None = None
    prompt_flag: str | None = None
    adapter: str | None = None
    signals: bool | None = None


class AgentsFile(Table, frozen=True):
    default: str | None = None
    agents: tuple[AgentEntry, ...] = ()

    def __post_init__(self) -> None:
        refuse_repeats("agents", [entry.name for entry in self.agents])
