"""Running a command where a session works, and looping an agent until a check passes."""

from collections.abc import Sequence
from typing import Any

from thurbox.errors import ThurboxError, UsageError
from thurbox.model import READY, State
from thurbox.ops.agents import agent_of
from thurbox.ops.core import Core
from thurbox.ops.project_files import project_check
from thurbox.ops.prompts import sending
from thurbox.ops.prompts.waiting import wait_for_state, wait_for_turn
from thurbox.ops.sessions.commands import output_tail, run_in_session, shell_command
from thurbox.store.sessions import Session

DEFAULT_ROUNDS = 5
_FAILURE_CHARACTERS = 8000
_MAX_TIMEOUT_SECONDS = 2**31 // 1000  # seconds; poll() takes no more


def exec_in_session(
    core: Core, session: Session, argv: Sequence[str], timeout: float | None = None
) -> dict[str, Any]:
    limit = timeout if timeout is not None and timeout < _MAX_TIMEOUT_SECONDS else None
    result = run_in_session(core, session, argv, timeout=limit)
    return {
        "id": session.id,
        "name": session.name,
        "cwd": session.cwd,
        "exit_code": result.code if result.code >= 0 else 128 - result.code,
        "stdout": result.stdout.decode(errors="replace"),
        "stderr": result.stderr.decode(errors="replace"),
    }


def loop(
    core: Core, session: Session, check: str | None, prompt: str | None, most: int = DEFAULT_ROUNDS
) -> dict[str, Any]:
    """Send a check's failure to the agent until the check passes, for at most `most` turns."""
    if check is not None and not check.strip():  # A shell would say that it passes.
        raise UsageError("the check is empty; give a command, or leave --check out")
    check = check or project_check(core, session)
    if not agent_of(core, session).reports:
        raise ThurboxError(f"{session.name} reports no state, so it has no turn to wait for")
    # A check in the middle of a turn would judge half of the work.
    wait_for_state(core, session, READY)
    rounds = 0
    while (result := run_in_session(core, session, shell_command(check))).code and rounds < most:
        text = (
            f"{prompt or 'Fix what makes this check fail.'}\n\n"
            f"`{check}` exited with code {result.code}:\n\n"
            f"{output_tail(result, _FAILURE_CHARACTERS)}"
        )
        sent = sending.send(core, session, text, automatic=True)
        turn = wait_for_turn(core, sent.prompt, through_dialogs=True)
        rounds += 1
        if turn["state"] != State.DONE:
            cause = (
                f"failed: {turn['error']}" if turn["state"] == State.FAILED else "was interrupted"
            )
            raise ThurboxError(f"round {rounds} {cause}")
    output = output_tail(result, _FAILURE_CHARACTERS)
    return {"passed": result.code == 0, "rounds": rounds, "output": output}
