"""What follows when an agent begins or ends a turn."""

from thurbox.model import State
from thurbox.ops.checkouts import checkpoints
from thurbox.ops.core import Core
from thurbox.ops.log import logged
from thurbox.ops.review import pull_requests
from thurbox.store.sessions import Phase, Session


def follow(core: Core, session_id: str) -> None:
    if not (session := Session.get_or_none(Session.id == session_id, Session.phase == Phase.LIVE)):
        return
    with logged(core, f"taking a checkpoint of {session.name}"):
        checkpoints.catch_up(core, session)
        checkpoints.at_turn_start(core, session)
    if session.state == State.DONE:
        pull_requests.refresh(core, session)  # The agent may have opened one, or pushed.
