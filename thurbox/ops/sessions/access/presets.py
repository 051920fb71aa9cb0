"""Roles, MCP servers and skills: defined once, and chosen by name for each session."""

import json
import os
import re
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal, TypeVar, get_args

import msgspec

from thurbox.config.typed_toml import locate_problem
from thurbox.errors import NotFound, ThurboxError, UsageError
from thurbox.model import EventKind
from thurbox.ops.core import Core
from thurbox.ops.names import check_name
from thurbox.ops.sessions.access.masking import Entry, masked, unmasked
from thurbox.store.access import Preset
from thurbox.store.admin import OWN_SERVER
from thurbox.store.database import db
from thurbox.store.events import emit
from thurbox.store.sessions import Session

PermissionMode = Literal["default", "plan", "acceptEdits", "dontAsk", "bypassPermissions"]

PERMISSION_MODES: tuple[str, ...] = get_args(PermissionMode)
MAX_ENTRIES = 1000
MAX_ENTRY_BYTES = 64 * 1024


class Definition(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    noun: ClassVar[str]
    verb: ClassVar[str]  # of thurbox-cli
    changed: ClassVar[EventKind]
    name: str

    def check(self) -> None:
        # It becomes part of a tool's name, a key in the CLIs' settings, and a folder's name.
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", self.name):
            raise UsageError("use 1 to 64 letters, digits, - and _ for its name")


class Role(Definition, kw_only=True):
    noun = verb = "role"
    changed = EventKind.ROLE_CHANGED
    description: str = ""
    permission_mode: PermissionMode | None = None
    allowed_tools: list[str] = []
    disallowed_tools: list[str] = []
    tools: str | list[str] | None = None  # the only built-in tools it has; "" is none at all
    append_system_prompt: str | None = None
    env: dict[str, str] = {}

    @property
    def only_tools(self) -> list[str] | None:
        if isinstance(self.tools, str):
            return None if self.tools == "default" else self.tools.replace(",", " ").split()
        return self.tools

    def check(self) -> None:
        check_name(self.name, "role")
        _check_variables(self.env)
        for rule in (*self.allowed_tools, *self.disallowed_tools, *(self.only_tools or ())):
            if not re.fullmatch(r"[\w*][\w*.:-]*(\(.+\))?", rule):
                raise UsageError(f"{rule!r} is no tool rule; write one like Edit or Bash(git:*)")


class McpServer(Definition, kw_only=True):
    noun, verb = "MCP server", "mcp-server"
    changed = EventKind.MCP_SERVER_CHANGED
    command: str
    args: list[str] = []
    env: dict[str, str] = {}

    def check(self) -> None:
        super().check()
        _check_variables(self.env)
        if self.name == OWN_SERVER:
            raise UsageError("that name is thurbox's own; choose another")
        if not self.command.strip():
            raise UsageError("its command is empty")


class Skill(Definition, kw_only=True):
    noun = verb = "skill"
    changed = EventKind.SKILL_CHANGED
    path: str  # its folder on this machine

    def check(self) -> None:
        super().check()
        self.path = os.path.abspath(os.path.expanduser(self.path)).removesuffix("/SKILL.md")
        if not os.path.isfile(f"{self.path}/SKILL.md"):
            raise UsageError(f"{self.path} has no SKILL.md; give the skill's folder")


AnyDefinition = TypeVar("AnyDefinition", bound=Definition)
Kind = type[Definition]


def list_presets(kind: Kind) -> list[Entry]:
    """The presets of one kind, with secrets masked. What this gives, `set_presets` takes."""
    return [masked(entry) for entry in _stored(kind)]


def get_preset(kind: Kind, name: str) -> Entry:
    return masked(_entry(kind, name))


def load(kind: type[AnyDefinition], name: str) -> AnyDefinition:
    """One preset with its secrets, for a launch."""
    return msgspec.convert(_entry(kind, name), kind)


def set_presets(core: Core, kind: Kind, entries: Sequence[Any]) -> list[Entry]:
    """Replace all the presets of one kind. One bad entry changes nothing."""
    _change(core, kind, lambda _: entries)
    return list_presets(kind)


def save_preset(core: Core, kind: Kind, entry: Entry, replacing: str | None = None) -> Entry:
    """Add a preset, or change those keys that `entry` gives of the one named `replacing`."""

    def with_it(stored: list[Entry]) -> list[Entry]:
        if replacing is None:
            return [*stored, entry]
        old = _entry(kind, replacing)
        return [old | entry if other == old else other for other in stored]

    name = str(entry.get("name", replacing))
    with db.atomic():
        _change(core, kind, with_it)
        if replacing not in (None, name):
            _rename_in_sessions(kind, str(replacing), name)
    return get_preset(kind, name)


def _rename_in_sessions(kind: Kind, old: str, new: str) -> None:
    if kind is Role:
        Session.update(role=new).where(Session.role == old).execute()
        return
    field = Session.mcp_servers if kind is McpServer else Session.skills
    for session in list(Session.select(Session.id, field)):
        if old in (names := getattr(session, field.name)):
            renamed = [new if name == old else name for name in names]
            Session.update({field: renamed}).where(Session.id == session.id).execute()


def remove_preset(core: Core, kind: Kind, name: str) -> None:
    """Remove a preset. A session that has it runs on, but cannot restart until it is back."""

    def without_it(stored: list[Entry]) -> list[Entry]:
        stored.remove(_entry(kind, name))
        return stored

    _change(core, kind, without_it)


def _change(core: Core, kind: Kind, edit: Callable[[list[Entry]], Sequence[Any]]) -> None:
    with db.atomic():
        stored = _stored(kind)
        given = edit(list(stored))
        if len(given) > MAX_ENTRIES:
            raise ThurboxError(f"more than the limit of {MAX_ENTRIES} {kind.noun}s")
        unchanged = {entry["name"]: entry for entry in stored}
        checked: dict[str, Entry] = {}
        for number, raw in enumerate(given, 1):
            entry = _checked(kind, number, raw, unchanged)
            if checked.setdefault(entry["name"], entry) is not entry:
                raise UsageError(f"there would be two {kind.noun}s named {entry['name']!r}")
        entries = unmasked(checked.values(), [row.value for row in Preset.select()])
        Preset.delete().where(Preset.kind == kind.noun).execute()
        for entry in entries:
            Preset.create(kind=kind.noun, name=entry["name"], value=entry)
        emit(kind.changed, names=list(checked))


def _checked(kind: Kind, number: int, raw: Any, stored: dict[str, Entry]) -> Entry:
    """Validate one entry. No message quotes a value, which may be a secret."""
    name = raw.get("name") if isinstance(raw, dict) else None
    if isinstance(name, str) and stored.get(name) == raw:
        return stored[name]  # A skill whose folder has gone must not block a change to another.
    label = f"{kind.noun} {name[:64]!r}" if isinstance(name, str) else f"{kind.noun} {number}"
    if isinstance(raw, dict):
        raw = {key: value for key, value in raw.items() if value is not None}
    try:
        definition = msgspec.convert(raw, kind)
        text = json.dumps(msgspec.to_builtins(definition), ensure_ascii=False)
        if len(text.encode()) > MAX_ENTRY_BYTES:
            raise UsageError("it is over the limit of 64 KiB")
        if "\\u0000" in text.replace("\\\\", ""):
            raise UsageError("it has a NUL character, which no argument or variable can hold")
        definition.check()
    except msgspec.ValidationError as error:
        path, problem = locate_problem(error, kind)
        if path[:1] == ["permission_mode"]:
            problem = f"use one of: {', '.join(PERMISSION_MODES)}"
        raise UsageError(": ".join([label, *map(str, path[:1]), problem])) from None
    except ThurboxError as error:
        raise UsageError(f"{label}: {error}") from None
    return {k: v for k, v in msgspec.to_builtins(definition).items() if v is not None}


def _check_variables(env: dict[str, str]) -> None:
    for number, name in enumerate(env, 1):
        if not (name.isascii() and name.isidentifier()):
            raise UsageError(f"env: use letters, digits and _ for the name of variable {number}")
        if name in ("THURBOX_SESSION", "THURBOX_LAUNCH"):
            raise UsageError(f"env: {name} is set by thurbox; leave it out")


def _stored(kind: Kind) -> list[Entry]:
    return [
        row.value for row in Preset.select().where(Preset.kind == kind.noun).order_by(Preset.id)
    ]


def _entry(kind: Kind, name: str) -> Entry:
    row = Preset.get_or_none(Preset.kind == kind.noun, Preset.name == name)
    if row is None:
        raise NotFound(f"no {kind.noun} named {name!r}; see `{kind.verb} list`, or add it")
    entry: Entry = row.value
    return entry
