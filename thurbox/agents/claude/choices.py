"""The permission mode, model and effort that Claude Code was given, or was left with."""

import re
from collections.abc import Mapping, Sequence

from thurbox.agents.claude import files
from thurbox.agents.options import Option, find_option, last_value, without_option
from thurbox.agents.shapes import Place

_OPTIONS = {
    "mode": Option("--permission-mode", 1),
    "model": Option("--model", 1),
    "effort": Option("--effort", 1),
}
_BYPASS = Option("--dangerously-skip-permissions")
_MAY_BYPASS = "--allow-dangerously-skip-permissions"
# From the least that runs unasked to the most.
_MODES = ("plan", "dontAsk", "default", "manual", "acceptEdits", "auto", "bypassPermissions")

# Quotes inside a JSON string are escaped, so nothing that the agent reads or writes can match.
_BY_A_COMMAND = '"role":"user","content":"'
_RECORDS = (
    '"permissionMode":"[A-Za-z]+"',
    r'"type":"model","identity":\{"modelId":"[^"]+"',
    f'{_BY_A_COMMAND}<command-name>/model<[^"]*"',
    f'{_BY_A_COMMAND}<local-command-stdout>Set (model|effort level) to [^"]*"',
)


def given(args: Sequence[str]) -> dict[str, str]:
    """The choices that these arguments make."""
    values = {name: last_value(option, args) for name, option in _OPTIONS.items()}
    if any(find_option(_BYPASS, args)):
        values["mode"] = "bypassPermissions"
    return {name: value for name, value in values.items() if value}


def left(place: Place, conversation_id: str) -> dict[str, str]:
    """The last mode in the transcript, and the model and effort if they were ever changed."""
    choices: dict[str, str] = {}
    typed_model = model_in_use = None
    for record in files.grep_transcript(place, conversation_id, "|".join(_RECORDS)):
        if found := re.match('"permissionMode":"(.*)"', record):
            choices["mode"] = found[1]
        elif found := re.search('"modelId":"(.*)"', record):
            if model_in_use not in (None, found[1]):
                choices["model"] = found[1]
            model_in_use = found[1]
        elif found := re.search("<command-args>(.*)</", record):
            typed_model = found[1].strip()
        elif found := re.search("Set model to `([^`]+)`", record):
            choices["model"] = typed_model or _alias(found[1])
        if found := re.search(r"(?:effort level to|with) `?(low|medium|high|xhigh|max)\b", record):
            choices["effort"] = found[1]
    return choices


def applied(choices: Mapping[str, str], args: Sequence[str]) -> list[str]:
    """The arguments, changed to make these choices. A mode never goes above the one they give."""
    before, changed = given(args), list(args)
    for name, value in choices.items():
        if name == "mode":
            if not _is_lower(value, before.get("mode")):
                continue
            changed = without_option(_BYPASS, changed)
            # So that Shift+Tab still leads back there. But with it, plan mode writes unasked.
            if before["mode"] == "bypassPermissions" and value != "plan":
                changed.append(_MAY_BYPASS)
        # This one changes its model by itself, with the mode.
        elif before.get(name) == "opusplan" and value.startswith("claude-"):
            continue
        option = _OPTIONS[name]
        changed = [*without_option(option, changed), f"{option.names}={value}"]
    return changed


def comes_back_in(mode: str, given_mode: str | None) -> bool:
    """Whether a resume restores this mode, when the launch's arguments give that one."""
    if given_mode is None:
        return mode != "bypassPermissions"
    is_same = mode == given_mode or {mode, given_mode} == {"default", "manual"}
    return is_same or _is_lower(mode, given_mode)


def _is_lower(mode: str, than: str | None) -> bool:
    return mode in _MODES and than in _MODES and _MODES.index(mode) < _MODES.index(than)


def _alias(shown: str) -> str:
    """What `--model` takes for a model of the picker, such as `Opus 5.6 (1M context)`."""
    if not (family := re.match(r"([A-Z][a-z]+) \d", shown)):
        return shown
    return family[1].lower() + ("[1m]" if "1M" in shown else "")
