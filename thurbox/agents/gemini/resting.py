"""What a resting Gemini CLI would lose if it were ended and resumed."""

import re

from thurbox.agents.gemini import choices
from thurbox.agents.shapes import Rest, View


def what_would_be_lost(view: View, rest: Rest) -> str | None:
    if re.search(r"\d+ Background process", view.screen().text[-1000:]):
        return "it has background work running"
    shown = choices.shown(view.screen())
    if not {"mode", "model"} <= shown.keys():
        return "its screen does not show its mode and model"
    if not choices.comes_back_in(shown["mode"], rest.given.get("mode")):
        return "it would come back in another mode"
    return None
