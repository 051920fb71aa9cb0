"""What a full-screen agent said earlier, of which tmux has no history."""

from contextlib import suppress

from thurbox.errors import ThurboxError
from thurbox.ops.agents import agent_of, place_of
from thurbox.ops.core import Core
from thurbox.ops.plain_text import as_typed
from thurbox.store.sessions import Session


def off_screen(core: Core, session: Session, most: int) -> list[str]:
    """The conversation's last lines, for a CLI that cannot be kept off the alternate screen."""
    if not (session.agent_session_id and most):
        return []
    earlier: list[str] = []
    with suppress(ThurboxError, ValueError):  # The screen alone is still worth having.
        place = place_of(core, session)
        for text in agent_of(core, session).messages(place, session.agent_session_id):
            earlier[:0] = [*as_typed(text).split("\n"), ""]
            if len(earlier) >= most:
                break
    return earlier[-most:]
