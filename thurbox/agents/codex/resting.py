"""What a resting Codex would lose if it were ended and resumed."""

import re
from typing import cast

from thurbox.agents.codex import choices, files
from thurbox.agents.equipment import Access, exceeds
from thurbox.agents.shapes import Rest, View

# A subagent works inside Codex's own process, and can outlast the turn that began it.
_LONGEST_SUBAGENT_SECONDS = 3600


def what_would_be_lost(view: View, rest: Rest) -> str | None:
    known = view.conversation_id or ""
    if re.search(r"\d+ background terminals? running", view.screen().text[-1000:]):
        return "it has background work running"
    if rest.seconds < _LONGEST_SUBAGENT_SECONDS and files.has_called(
        view.place, known, "spawn_agent"
    ):
        return "a subagent may still be working"
    given = cast("Access | None", rest.access or rest.given.get("level"))
    # Without a sandbox of its own it records no level.
    left = cast("Access", choices.left(view.place, known).get("level", "full"))
    if given and exceeds(left, given):
        return "it would come back with other permissions"
    return None
