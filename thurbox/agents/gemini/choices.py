"""The approval mode and model that Gemini CLI was given, or shows. It records neither."""

import re
from collections.abc import Mapping, Sequence

from thurbox.agents.options import Option, find_option, last_value, without_option
from thurbox.agents.screen import Screen

_MODE, _MODEL = Option("--approval-?[mM]ode", 1), Option("-m|--model", 1)
_YOLO = Option("--yolo|-y")
# From the least that runs unasked to the most, each with the words that begin its line.
_MODES = {
    "plan": r"plan \S+ to manual",
    "default": r"\S+ to accept edits",
    "auto_edit": "auto-accept edits",
    "yolo": "YOLO",
}
_AUTO_MODELS = {
    "Auto": "auto",
    "Auto (Gemini 3)": "auto-gemini-3",
    "Auto (Gemini 2.5)": "auto-gemini-2.5",
}
# The line above the input box, the box, and the footer's labels and values.
_BOTTOM = re.compile(r"(.*)\n+[▄─]{20,}\n [>*].*\n[▀─]{20,}\n(.*)\n(.*)\Z")
_CELL = re.compile(r"\S+(?: \S+)*")


def given(args: Sequence[str]) -> dict[str, str]:
    """The choices that these arguments make."""
    mode = "yolo" if any(find_option(_YOLO, args)) else last_value(_MODE, args)
    values = {"mode": mode, "model": last_value(_MODEL, args)}
    return {name: value for name, value in values.items() if value}


def shown(screen: Screen) -> dict[str, str]:
    """The choices that can be read around an empty input box. A narrow pane leaves some out."""
    if not (found := _BOTTOM.search(screen.text)):
        return {}
    above, labels, values = found.groups()
    mode = next((mode for mode, words in _MODES.items() if re.match(rf" {words}\b", above)), None)
    choices = {"mode": mode} if mode else {}
    if (column := labels.find("/model")) >= 0:
        for cell in _CELL.finditer(values):
            model = _AUTO_MODELS.get(cell[0], cell[0])
            if cell.start() <= column + 3 < cell.end() and re.fullmatch(r"[\w.-]+", model):
                choices["model"] = model
    return choices


def applied(choices: Mapping[str, str], args: Sequence[str]) -> list[str]:
    """The arguments, changed to make these choices. A mode never goes above the one they give."""
    before, changed = given(args), list(args)
    if (mode := choices.get("mode")) and comes_back_in(mode, before.get("mode")):
        changed = without_option(_YOLO, without_option(_MODE, changed))
        changed.append(f"--approval-mode={mode}")
    if model := choices.get("model"):
        changed = [*without_option(_MODEL, changed), f"--model={model}"]
    return changed


def comes_back_in(mode: str, given_mode: str | None) -> bool:
    """Whether a resume may restore this mode, when the launch's arguments give that one."""
    order, most = list(_MODES), given_mode or "auto_edit"
    return most in order and mode in order[: order.index(most) + 1]
