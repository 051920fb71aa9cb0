"""Defining roles, MCP servers and skills. All three have the same verbs."""

from collections.abc import Sequence
from typing import Any, TypedDict

from thurbox.ops.actions.framework import Json, action
from thurbox.ops.core import Core
from thurbox.ops.sessions.access import presets
from thurbox.ops.sessions.access.presets import Kind


class Removed(TypedDict):
    removed: bool
    name: str


@action("role list")
def list_presets(core: Core, kind: Kind) -> list[Json]:
    return presets.list_presets(kind)


@action("role get")
def get_preset(core: Core, kind: Kind, name: str) -> Json:
    return presets.get_preset(kind, name)


@action("role add")
def add_preset(core: Core, kind: Kind, entry: Json) -> Json:
    return presets.save_preset(core, kind, entry)


@action("role edit")
def edit_preset(core: Core, kind: Kind, name: str, entry: Json, *, keep_env: bool = False) -> Json:
    """Change the keys that `entry` gives. With `keep_env`, its variables add to the old ones."""
    if keep_env and "env" in entry:
        entry = {**entry, "env": presets.get_preset(kind, name)["env"] | entry["env"]}
    return presets.save_preset(core, kind, entry, replacing=name)


@action("role remove")
def remove_preset(core: Core, kind: Kind, name: str) -> Removed:
    presets.remove_preset(core, kind, name)
    return Removed(removed=True, name=name)


@action("role set")
def set_presets(core: Core, kind: Kind, entries: Sequence[Any]) -> list[Json]:
    """Replace them all. One bad entry changes nothing."""
    return presets.set_presets(core, kind, entries)
