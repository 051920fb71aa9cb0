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
AUTO_CHECK_WARNING = (
    "With auto_check, `check` runs by itself on work that nobody has read. So an agent that may "
    "only edit files can run anything as you, by writing it into a test."
)


class ProjectFile(Table, frozen=True):
    base: str | None = None
    ports: Annotated[int, Meta(ge=0, le=100)] = 1
    setup: str = ""
    teardown: str = ""
    check: str = ""
    auto_check: bool = False
    env: dict[str, str | int] = field(default_factory=dict)
    agents: tuple[AgentEntry, ...] = ()
    hooks: tuple[Hook, ...] = ()

    def __post_init__(self) -> None:
        refuse_repeats("agents", [entry.name for entry in self.agents])
        for name in self.env:
            if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
                raise BadKey(f"env.{name}", "not a valid name for a variable")
            if name.startswith("THURBOX_"):
                raise BadKey(f"env.{name}", "THURBOX_ variables are set by thurbox")

    @property
    def variables(self) -> dict[str, str]:
        return {name: str(value) for name, value in self.env.items()}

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
        return {k: v for k, v in content.items() if v and k not in ("base", "ports")}

    def digest(self) -> str:
        """A hash of the file, by which trust in it is recorded.

        It changes with what would run, but not with comments or layout.
        """
        return hashlib.sha256(msgspec.json.encode(self.would_run(), order="sorted")).hexdigest()
