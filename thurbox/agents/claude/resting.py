"""What a resting Claude Code would lose if it were ended and resumed."""

import re

from thurbox.agents.claude import choices, files
from thurbox.agents.shapes import Rest, View

# Or, on a subscription, a long conversation comes back at a dialog that offers a summary instead.
WAKE_VARIABLES = {"CLAUDE_CODE_RESUME_THRESHOLD_MINUTES": "999999999"}

_LONGEST_WAKEUP_SECONDS = 3900  # It waits an hour at most, and may be a little late.
_TIMER_RECORDS = (
    '"id":"[^"]+","name":"(CronCreate|ScheduleWakeup)"|"content":"Cancelled job [0-9a-z]+'
)
_SHOWN_MODES = {
    "accept edits on": "acceptEdits",
    "auto mode on": "auto",
    "bypass permissions on": "bypassPermissions",
    "manual mode on": "default",
}
_TASKS = re.compile(r"\b\d+ (\w+ )?(shell|monitor|agent|task|team|teammate|workflow|session)s?\b")


def what_would_be_lost(view: View, rest: Rest) -> str | None:
    status = files.status(view)
    footer = view.screen().text.rpartition("─\n")[2]
    if status.get("status") != "idle" or _TASKS.search(footer):
        return "it has background work running"
    if status.get("bridgeSessionId"):
        return "Remote Control is on"
    if "stashed" in footer:
        return "it has a stashed draft"
    if _has_timer(view, rest):
        return "it has a timer of its own"
    shown = next((mode for words, mode in _SHOWN_MODES.items() if words in footer), None)
    mode = shown or choices.left(view.place, view.conversation_id or "").get("mode")
    if mode and not choices.comes_back_in(mode, rest.given.get("mode")):
        return "it would come back in another mode"
    return None


def _has_timer(view: View, rest: Rest) -> bool:
    """Whether it may have one. A job that has run out counts too, as nothing records that."""
    # A set, since each call is written more than once.
    records = set(files.grep_transcript(view.place, view.conversation_id or "", _TIMER_RECORDS))
    made, cancelled, wakeups = (
        sum(words in record for record in records)
        for words in ("CronCreate", "Cancelled job", "ScheduleWakeup")
    )
    return made > cancelled or (wakeups > 0 and rest.seconds < _LONGEST_WAKEUP_SECONDS)
