"""The access level, model and effort that Codex was given, or was left with."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from thurbox.agents.codex import access, files
from thurbox.agents.equipment import Access, exceeds
from thurbox.agents.options import (
    FoundOption,
    Option,
    find_option,
    last_value,
    level_set_by,
    without,
    without_level,
    without_option,
)
from thurbox.agents.shapes import Place

_MODEL = Option("-m|--model", 1)
_OVERRIDE = Option("-c|--config", 1)
_WRITABLE_FOLDER = Option("--add-dir", 1)
_CONFIG_KEYS = {"model": "model", "effort": "model_reasoning_effort"}


def given(args: Sequence[str]) -> dict[str, str]:
    """The choices that these arguments make."""
    values: dict[str, str | None] = {"level": level_set_by(access.FLAGS, args)}
    for name, key in _CONFIG_KEYS.items():
        for override in _overrides(key, args):
            values[name] = override.value.partition("=")[2].strip(" \"'")
    values["model"] = last_value(_MODEL, args) or values.get("model")
    return {name: value for name, value in values.items() if value}


def left(place: Place, conversation_id: str) -> dict[str, str]:
    """The choices that were last in force in a conversation."""
    settings = files.last_settings(place, conversation_id)
    values = {
        "level": _level(settings),
        "model": settings.get("model"),
        "effort": settings.get("reasoning_effort"),
    }
    return {name: value for name, value in values.items() if value}


def applied(choices: Mapping[str, str], args: Sequence[str]) -> list[str]:
    """The arguments, changed to make these choices. A level never goes above the one they give.

    Codex itself restores whatever no argument overrides.
    """
    before, changed = given(args), list(args)
    level, most = cast("Access | None", choices.get("level")), level_set_by(access.FLAGS, args)
    if level and most and exceeds(most, level):
        changed = [*without_level(access.FLAGS, changed), *access.LEVELS[level]]
        if level != "edit":  # A read-only sandbox does not start with one.
            changed = without_option(_WRITABLE_FOLDER, changed)
    # An override of either makes it forget both.
    if before.keys() & _CONFIG_KEYS.keys():
        for name, key in _CONFIG_KEYS.items():
            if name in choices and choices[name] != before.get(name):
                changed = without(_overrides(key, changed), changed)
                if name == "model":
                    changed = [*without_option(_MODEL, changed), f"--model={choices[name]}"]
                else:
                    changed += ["-c", f"{key}={files.as_toml(choices[name])}"]
    return changed


def _overrides(key: str, args: Sequence[str]) -> list[FoundOption]:
    found = find_option(_OVERRIDE, args)
    return [override for override in found if override.value.partition("=")[0].strip() == key]


def _level(settings: Mapping[str, Any]) -> Access | None:
    """The level of a sandbox. None if there is none, or it is not Codex's own."""
    match settings.get("permission_profile"):
        case {"file_system": {"type": "restricted", "entries": list(entries)}}:
            if any(entry.get("access") == "write" for entry in entries):
                return "edit"
            return "read-only" if settings.get("approval_policy") == "never" else "ask"
    return None
