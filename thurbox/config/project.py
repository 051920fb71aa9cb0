""".thurbox.toml, in a repository."""

import hashlib
import re
from typing import Annotated

import msgspec
from msgspec import Meta, field

from thurbox.config.agents import AgentEntry
from thurbox.config.hooks import Hook
from thurbox.config.typed_toml import BadKey, Table, refuse_repeats

FILE_NAME = ".thurbox.toml"
DEFAULT_SPARES = 2
AUTO_CHECK_WARNING = (
    "With auto_check, `check` runs by itself on work that nobody has read. So an agent that may "
    "only edit files can run anything as you, by writing it into a test."
)
SERVICES_WARNING = (
    "A service runs as you, and most load the files that an agent edits. So while one runs, an "
    "agent that may only edit files can run anything as you."
)
# What whoever trusts a file must be told of its keys.
WARNINGS = {"auto_check": AUTO_CHECK_WARNING, "services": SERVICES_WARNING}


class ServiceEntry(Table, frozen=True):
    name: str
    run: Annotated[str, Meta(min_length=1)]
    auto_start: bool = False
    url: str = "http://localhost:$PORT"  # empty for one that does not listen

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,31}", self.name):
            raise BadKey("name", "use up to 32 letters, digits, - and _")
        if self.url and not re.fullmatch(r"https?://[!-~]+", self.url):
            raise BadKey("url", "give an http or https address, or an empty one")


class ProjectFile(Table, frozen=True):
    base: str | None = None
    ports: Annotated[int, Meta(ge=0, le=100)] = 1
    prepare: str = ""
    spare_worktrees: Annotated[int, Meta(ge=0, le=20)] | None = None
    setup: str = ""
    teardown: str = ""
    check: str = ""
    auto_check: bool = False
    env: dict[str, str | int] = field(default_factory=dict)
    agents: tuple[AgentEntry, ...] = ()
    hooks: tuple[Hook, ...] = ()
    services: tuple[ServiceEntry, ...] = ()

    def __post_init__(self) -> None:
        refuse_repeats("agents", [entry.name for entry in self.agents])
        refuse_repeats("services", [entry.name for entry in self.services])
        for name in self.env:
            if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
                raise BadKey(f"env.{name}", "not a valid name for a variable")
            if name.startswith("THURBOX_"):
                raise BadKey(f"env.{name}", "THURBOX_ variables are set by thurbox")

    @property
    def variables(self) -> dict[str, str]:
        return {name: str(value) for name, value in self.env.items()}

    @property
    def port_count(self) -> int:
        """How many ports a worktree session gets. Each service has one of its own."""
        return max(self.ports, len(self.services))

    @property
    def spares_wanted(self) -> int:
        """How many worktrees to keep checked out ahead of time."""
        if self.spare_worktrees is None:
            return DEFAULT_SPARES if self.prepare else 0
        return self.spare_worktrees

    @property
    def install_commands(self) -> list[str]:
        """What makes a fresh worktree fit for work, in order."""
        return [command for command in (self.prepare, self.setup) if command]

    def harmless_part(self) -> "ProjectFile":
        """The file without the keys that need trust.

        Variables need it too: some of them make programs run code.
        """
        return ProjectFile(base=self.base, ports=self.ports)

    def would_run(self) -> dict[str, object]:
        """Everything that needs trust, without the keys that were left out."""
        content = msgspec.to_builtins(self)
        content["agents"] = [
            {key: value for key, value in entry.items() if value is not None}
            for entry in content["agents"]
        ]
        unset = msgspec.to_builtins(ProjectFile())
        return {
            key: value
            for key, value in content.items()
            if key not in ("base", "ports") and value not in ([], unset[key])
        }

    def digest(self) -> str:
        """A hash of the file, by which trust in it is recorded.

        It changes with what would run, but not with comments or layout.
        """
        return hashlib.sha256(msgspec.json.encode(self.would_run(), order="sorted")).hexdigest()
