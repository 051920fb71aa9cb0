"""Running a command where a session works, and looping an agent until a check passes."""

from collections.abc import Sequence
from typing import Annotated

from thurbox.ops import policy
from thurbox.ops.actions.framework import Json, action
from thurbox.ops.core import Core
from thurbox.ops.sessions.unasked import may_check_unasked
from thurbox.ops.tasks import checking
from thurbox.store.sessions import Session


@action("session exec", tool="exec_in_session")
def exec_in_session(
    core: Core,
    session: Session,
    command: Annotated[Sequence[str], "A program and its arguments."],
    timeout: Annotated[float | None, "Give up after this many seconds."] = None,
) -> Json:
    """Run a command in a session's folder and environment, and return its `exit_code`, `stdout`
    and `stderr`."""
    return checking.exec_in_session(core, session, command, timeout)


@action("session loop", tool="loop_session")
def loop(
    core: Core,
    session: Session,
    check: Annotated[str | None, "A command line. By default, the project's check."] = None,
    prompt: Annotated[str | None, "What to say before the check's output."] = None,
    rounds: Annotated[int, "At most this many."] = checking.DEFAULT_ROUNDS,
) -> Json:
    """Send a check's failure back to the agent until the check has `passed`."""
    if check is not None:
        policy.require(core, "session loop --check")
    elif core.caller_id and not may_check_unasked(core, session):
        policy.require(core, "session loop (without auto_check)")
    return checking.loop(core, session, check, prompt, rounds)
