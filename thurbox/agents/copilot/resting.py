"""The mode and model that Copilot CLI was left with, and what it would lose by a sleep."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from thurbox.agents.host_files import grep
from thurbox.agents.options import Option, find_option, last_value, without_option
from thurbox.agents.screen import Screen
from thurbox.hosts.base import Host

_OPTIONS = {
    "mode": Option("--mode", 1),
    "model": Option("--model", 1),
    "effort": Option("--(reasoning-)?effort", 1),
}
_MODE_FLAGS = Option("--plan|--autopilot")
_ALLOW_ALL = Option("--yolo|--allow-all(-tools|-paths|-urls)?")
_EVENTS = (
    r'^\{"type":"(subagent\.(started|completed|failed)|session\.(start|resume|model_change'
    r'|(mode|permissions|remote_steerable)_changed|schedule_(created|cancelled)))",.*\}$'
)
Event = tuple[str, dict[str, Any]]


def events_in(host: Host, folder: str) -> list[Event]:
    """The kind and data of those of a conversation's events that matter here, oldest first."""
    found = []
    for line in grep(host, folder, "events.jsonl", _EVENTS).get("events.jsonl", ()):
        try:
            event = json.loads(line)
        except ValueError:
            continue
        if event["type"].startswith("subagent.") or not event.get("agentId"):
            found.append((event["type"], event.get("data") or {}))
    return found


def given(args: Sequence[str]) -> dict[str, str]:
    """The choices that these arguments make."""
    values = {name: last_value(option, args) for name, option in _OPTIONS.items()}
    for flag in find_option(_MODE_FLAGS, args):
        values["mode"] = flag.name.removeprefix("--")
    values["asks"] = "no" if any(find_option(_ALLOW_ALL, args)) else None
    return {name: value for name, value in values.items() if value}


def left(events: Sequence[Event]) -> dict[str, str]:
    """The choices that were last made in a conversation."""
    values: dict[str, str | None] = {}
    for kind, data in events:
        if kind == "session.mode_changed":
            values["mode"] = data.get("newMode")
        elif kind == "session.model_change":
            values |= {"model": data.get("newModel"), "effort": data.get("reasoningEffort")}
        elif kind == "session.permissions_changed":
            values["asks"] = "no" if data.get("allowAllPermissions") else "yes"
    return {name: value for name, value in values.items() if value}


def applied(choices: Mapping[str, str], args: Sequence[str]) -> list[str]:
    """The arguments, less those that these choices have overruled.

    Copilot CLI itself restores whatever no argument overrides.
    """
    before, changed = given(args), list(args)
    overruled = {name for name, value in choices.items() if value != before.get(name, value)}
    for name in overruled & _OPTIONS.keys():
        changed = without_option(_OPTIONS[name], changed)
    if "mode" in overruled:
        changed = without_option(_MODE_FLAGS, changed)
    return without_option(_ALLOW_ALL, changed) if "asks" in overruled else changed


def what_would_be_lost(screen: Screen, events: Sequence[Event]) -> str | None:
    subagents, timers, is_remote = set[object](), set[object](), False
    for kind, data in events:
        is_remote = data.get("remoteSteerable", is_remote)
        match kind:
            case "session.resume":
                subagents.clear()
            case "subagent.started":
                subagents.add(data.get("toolCallId"))
            case "subagent.completed" | "subagent.failed":
                subagents.discard(data.get("toolCallId"))
            case "session.schedule_created":
                timers.add(data.get("id"))
            case "session.schedule_cancelled":
                timers.discard(data.get("id"))
    reasons = {
        "it has background work running": subagents,
        "it has a timer of its own": timers,
        "Remote Control is on": is_remote,
        "it has a stashed draft": "stashed" in "".join(screen.text.split("\n")[-3:]),
    }
    return next((reason for reason, holds in reasons.items() if holds), None)
