"""Writes the table of keys in docs/keys.md."""

import re
from pathlib import Path

from thurbox.config.keys import ACTIONS, key_face

DOC = Path(__file__).parents[2] / "docs/keys.md"
HEADING = "| Topic | Keys | Action | Name in `[keys]` |\n|---|---|---|---|\n"


def with_current_keys(text):
    rows, topic = "", None
    for action in ACTIONS.values():
        keys = " ".join(f"`{key_face(key)}`" for key in action.keys) or "palette"
        keys = keys.replace("|", r"\|")  # It would end the cell.
        label, topic = action.topic * (action.topic != topic), action.topic
        rows += f"| {label} | {keys} | {action.description} | `{action.id}` |\n"
    return re.sub(re.escape(HEADING) + r"(\|.*\n)*", lambda _: HEADING + rows, text)


if __name__ == "__main__":
    DOC.write_text(with_current_keys(DOC.read_text(encoding="utf-8")), encoding="utf-8")
