"""The agent and model that a resting OpenCode has, and what it would lose by a sleep.

A resume goes back to those of the last prompt, which the plugin records. What has been chosen
since then is only on the screen.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from thurbox.agents.options import Option, find_option, last_value, without_option
from thurbox.agents.screen import Screen
from thurbox.agents.shapes import Rest

_AGENT, _MODEL = Option("--agent", 1), Option("-m|--model", 1)
_AUTO = Option("--auto|--yolo|--dangerously-skip-permissions")
_BUILT_IN = ("build", "plan")
# The last line of the input box. A wide pane's sidebar follows it.
_CHOICES = re.compile(r"┃  (\S.*?)( auto)? · (\S+(?: \S+)*).*\n *╹(?!(?:.*\n)* *┃)")


def given(args: Sequence[str]) -> dict[str, str]:
    """The choices that these arguments make."""
    values = {"agent": last_value(_AGENT, args), "model": last_value(_MODEL, args)}
    values["asks"] = "no" if any(find_option(_AUTO, args)) else None
    return {name: value for name, value in values.items() if value}


def shown(screen: Screen, prompted: Mapping[str, Any]) -> dict[str, str]:
    """The choices on the screen, of those whose names are known. `prompted` is the record."""
    if not (found := _CHOICES.search(screen.text)):
        return {}
    agent, auto, label = found.groups()
    known = (prompted.get("agent", ""), *_BUILT_IN)
    values = {
        "agent": next((name for name in known if name.lower() == agent.lower()), None),
        "model": prompted.get("model") if label == prompted.get("label") else None,
        "asks": "no" if auto else "yes",
    }
    return {name: value for name, value in values.items() if value}


def applied(choices: Mapping[str, str], args: Sequence[str]) -> list[str]:
    """The arguments, changed to make these choices. They never gain `--auto`."""
    changed = without_option(_AUTO, args) if choices.get("asks") == "yes" else list(args)
    for name, option in (("agent", _AGENT), ("model", _MODEL)):
        if name in choices:
            changed = [*without_option(option, changed), f"--{name}={choices[name]}"]
    return changed


def what_would_be_lost(screen: Screen, prompted: Mapping[str, Any], rest: Rest) -> str | None:
    if prompted.get("othersBusy"):
        return "it has background work running"
    choices = shown(screen, prompted)
    if not {"agent", "model"} <= choices.keys():
        return "its screen does not show the agent and model of its last prompt"
    # An access level is an agent of its own, and any other agent may do more.
    has_left_level = rest.access not in (None, "full") and choices["agent"] != rest.given["agent"]
    if has_left_level or (choices["asks"] == "no" and "asks" not in rest.given):
        return "it would come back with other permissions"
    return None
