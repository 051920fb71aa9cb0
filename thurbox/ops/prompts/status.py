"""A session's `status`: its state, in the form that a caller who polls for "idle" needs."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from thurbox.model import BETWEEN_TURNS, State
from thurbox.ops.core import Core
from thurbox.ops.prompts.delivery import advance
from thurbox.ops.prompts.holds import held_by_failure
from thurbox.store.prompts import Prompt

_BEFORE_A_TURN = BETWEEN_TURNS | {State.STARTING}


def with_status(core: Core, objects: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Add `status` to each of these session objects."""
    waiting = {each["id"] for each in objects if each["state"] in _BEFORE_A_TURN}
    coming = _open_prompts() if waiting else {}
    if to_update := waiting & coming.keys():
        for session_id in to_update:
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


def _status(session: dict[str, Any], coming: Sequence[Prompt]) -> State:
    state = State(session["state"])
    if state == State.FAILED:
        coming = [p for p in coming if not held_by_failure(p, session["state_since"])]
    if coming and state in _BEFORE_A_TURN:
        return State.WORKING
    return State.IDLE if state == State.DONE else state
