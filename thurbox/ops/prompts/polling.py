"""A session's `status`: its state, in the form that a caller who polls for "idle" needs."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from thurbox.ops.core import Core
from thurbox.ops.prompts.delivery import advance
from thurbox.ops.prompts.waiting import held_by_failure
from thurbox.store.prompts import Prompt

_BETWEEN_TURNS = ("starting", "idle", "done", "failed")


def with_status(core: Core, objects: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Adds it to each of these session objects."""
    at_rest = {each["id"] for each in objects if each["state"] in _BETWEEN_TURNS}
    coming = _open_prompts() if at_rest else {}
    if unsettled := at_rest & coming.keys():
        for session_id in unsettled:
            advance(core, session_id, deliver=False)
        coming = _open_prompts()
    for each in objects:
        each["status"] = _status(each, coming.get(each["id"], ()))
    return list(objects)


def _open_prompts() -> dict[str, list[Prompt]]:
    fields = (Prompt.session_id, Prompt.status, Prompt.released, Prompt.created_at)
    by_session = defaultdict(list)
    for prompt in Prompt.select(*fields).where(Prompt.open == 1):
        by_session[prompt.session_id].append(prompt)
    return by_session


def _status(session: dict[str, Any], coming: Sequence[Prompt]) -> str:
    state: str = session["state"]
    if state == "failed":
        coming = [p for p in coming if not held_by_failure(p, session["state_since"])]
    if coming and state in _BETWEEN_TURNS:
        return "working"
    return "idle" if state == "done" else state
