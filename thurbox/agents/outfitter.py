"""Turning a session's equipment into a CLI's own flags, and reading access out of a user's."""

import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from importlib import import_module
from typing import Literal, NamedTuple

from thurbox.agents.base import Agent
from thurbox.agents.equipment import EDIT_TOOLS, LEVELS, Access, Equipment, Server
from thurbox.agents.shapes import LaunchRequest, Place, Setup
from thurbox.errors import ThurboxError


class Flag(NamedTuple):
    """An argument that gives access."""

    names: str  # a regular expression
    values: float = 0  # how many words it takes, at most
    gives: Access = "full"
    by_value: Mapping[str, Access | None] = {}  # by a regular expression for its value
    # The whole level; a part of one, which says nothing alone; or more on top of any.
    sets: Literal["level", "part", "extra"] = "level"


class Given(NamedTuple):
    name: str
    level: Access
    sets: str
    span: range


class Outfitter:
    """This one is for a program that thurbox does not know, and so cannot restrict."""

    levels: Mapping[Access, Sequence[str]] = {"full": ()}
    modes: Mapping[str, Sequence[str]] = {}  # a role's permission modes that are more than a level
    flags: Sequence[Flag] = ()
    takes_rules = takes_instructions = takes_servers = takes_skills = False

    def __init__(self, name: str) -> None:
        self.name = name

    def check(self, equipment: Equipment) -> list[str]:
        """Refuse what the CLI cannot do. Returns notes on what it does otherwise."""
        access, name = equipment.access, self.name
        if access and access not in self.levels:
            able = ", ".join(self.levels)
            raise ThurboxError(
                f"{name} cannot enforce {access} access (only: {able}); choose another agent"
            )
        unmet = set(equipment.denied) - set(EDIT_TOOLS if access == "read-only" else ())
        lacking = {
            "enforce the permission mode dontAsk": equipment.mode == "dontAsk"
            and equipment.mode not in self.modes,
            "enforce disallowed_tools": unmet and not self.takes_rules,
            "enforce a list of tools": equipment.tools is not None and not self.takes_rules,
            "take a role's append_system_prompt": equipment.instructions
            and not self.takes_instructions,
            "take MCP servers for one session": equipment.servers and not self.takes_servers,
            "take skills for one session": equipment.skills and not self.takes_skills,
        }
        for what in (what for what, is_lacking in lacking.items() if is_lacking):
            raise ThurboxError(f"{name} cannot {what}; choose another agent, or do without")
        if equipment.allowed and not self.takes_rules:
            return [f"{name} takes no allowed_tools, so it may ask before it uses those"]
        return []

    def outfit(self, place: Place, request: LaunchRequest, equipment: Equipment) -> Setup:
        return Setup(self.level_args(equipment))

    def level_args(self, equipment: Equipment) -> list[str]:
        if equipment.access is None:
            return []
        return list(self.modes.get(equipment.mode or "", self.levels[equipment.access]))

    def own_servers(self, place: Place, request: LaunchRequest) -> Collection[str]:
        """The names that the user's and the repository's own MCP servers have."""
        return ()

    # A user's own arguments

    def given(self, args: Sequence[str]) -> Iterator[Given]:
        for index, word in enumerate(args):
            name, joined, value = word.partition("=")
            if re.match("-[a-zA-Z][^=]", word):  # One letter, with its value or others behind it.
                name, joined, value = word[:2], "=", word[2:]
            for flag in self.flags:
                if not (re.fullmatch(flag.names, name) or re.fullmatch(flag.names, word)):
                    continue
                end = index + 1
                while not joined and end - index <= flag.values and _is_value(args[end : end + 1]):
                    end += 1
                value = value or " ".join(args[index + 1 : end])
                known = (v for k, v in flag.by_value.items() if re.fullmatch(k, value, re.DOTALL))
                if level := next(known, flag.gives):
                    yield Given(name, level, flag.sets, range(index, end))
                break

    def level_set_by(self, args: Sequence[str]) -> Access | None:
        levels = (given.level for given in self.given(args) if given.sets == "level")
        return max(levels, key=LEVELS.index, default=None)

    def without_level(self, args: Sequence[str]) -> list[str]:
        dropped = {i for given in self.given(args) if given.sets != "extra" for i in given.span}
        return [word for index, word in enumerate(args) if index not in dropped]


def outfitter_of(agent: Agent) -> Outfitter:
    if not agent.adapter:
        return Outfitter(agent.name)
    kind: type[Outfitter] = import_module(f"thurbox.agents.outfitters.{agent.adapter}").OUTFITTER
    return kind(agent.name)


def by_script(server: Server, request: LaunchRequest, files: dict[str, bytes]) -> list[str]:
    """The command that runs a server from a private script, which is added to `files`.

    So its secrets are in no agent's argv, and no CLI takes a `$` in them for a variable.
    """
    ours = {name: value for name, value in request.env.items() if name.startswith("THURBOX_")}
    lines = [
        f"export {name}={shlex.quote(value)}" for name, value in {**ours, **server.env}.items()
    ]
    path = f"{request.support_dir}/servers/{server.name}.sh"
    files[path] = "\n".join(
        [*lines, f"exec {shlex.join([server.command, *server.args])}\n"]
    ).encode()
    return ["sh", path]


def _is_value(words: Sequence[str]) -> bool:
    return bool(words) and not words[0].startswith("-")
