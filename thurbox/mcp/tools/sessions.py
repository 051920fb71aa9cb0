from dataclasses import asdict
from typing import Annotated, Any

from thurbox.mcp.framework import Json, Raw, Ref, Timeout, Toolset, about, core, noted
from thurbox.mcp.options import SPELLINGS, request_from, session_options
from thurbox.ops.actions import creating, prompts, sessions, terminal, trash, waiting
from thurbox.ops.prompts.status import with_status
from thurbox.ops.prompts.waiting import DEFAULT_STATES
from thurbox.ops.refs import find_deleted, find_session
from thurbox.ops.sessions.terminal import DEFAULT_CAPTURE_LINES

tools = Toolset(
    "Sessions and prompts", "session", "prompt", "search", "digest", "question", "service"
)
_SETTLED = ",".join(DEFAULT_STATES)


@tools.tool("reads")
def list_sessions(
    project: Annotated[str | None, about("Only those of this project, by id or name.")] = None,
    parent: Annotated[str | None, about("Only the workers of this session.")] = None,
    deleted: Annotated[bool, about("Those that can be restored, instead.")] = False,
) -> list[Json]:
    """List sessions, each as get_session gives it."""
    found = sessions.list_sessions(core(), parent=parent, project=project, deleted=deleted)
    return with_status(core(), found)


@tools.tool("reads")
def get_session(session: Ref) -> Json:
    """Get one session. `state` is starting, working, blocked (on the dialog in `question`), done,
    idle, failed (see `error`), running (a plain command), exited, stopped, unreachable or unknown.
    `status` is the same, but working while a prompt is on its way, and idle for done. To wait for
    a change, use wait_session."""
    return with_status(core(), [sessions.get_session(core(), find_session(session))])[0]


@tools.tool("destroys", **SPELLINGS)
@session_options()
def create_session(**options: Any) -> Json:
    """Start an agent in a repository or folder, and return the session once its terminal is live.
    Give each agent that will edit files a worktree of its own."""
    created, notes = creating.create_sessions(core(), [request_from(options)])
    return noted(with_status(core(), created)[0], notes)


@tools.tool("destroys")
def send_prompt(
    session: Ref,
    text: Annotated[str, about("At most 1 MiB.")],
    raw: Raw = False,
    wait: Annotated[bool, about("Return at the turn's end, with `state` and `reply`.")] = False,
    timeout: Timeout = None,
    now: Annotated[bool, about("Pass the queue, and steer an agent that is working.")] = False,
    key: Annotated[str | None, about("Sending again with the same key sends nothing new.")] = None,
    checkout: Annotated[str | None, about("First move it into this session's checkout.")] = None,
) -> Json:
    """Send a prompt. It is queued until the agent can take it, arrives once, and never goes into a
    dialog. A shell session runs it as a command."""
    how: Json = {"raw": raw, "now": now, "key": key, "checkout": checkout}
    return noted(
        *prompts.send(core(), find_session(session), text, wait=wait, timeout=timeout, **how)
    )


@tools.tool("reads")
def wait_session(
    session: Ref,
    states: Annotated[str | list[str], about("The states to wait for.", alias="for")] = _SETTLED,
    timeout: Timeout = None,
) -> Json:
    """Wait until a session has finished the prompts sent to it, is blocked on a dialog, or has
    failed; then return it. It is an error if the time runs out or the session ends first."""
    wanted = states.split(",") if isinstance(states, str) else states
    return with_status(core(), [waiting.wait(core(), find_session(session), wanted, timeout)])[0]


@tools.tool("reads")
def wait_sessions(
    sessions: Annotated[list[str], about("Their ids or names.")],
    any_one: Annotated[bool, about("Return as soon as one is there.", alias="any")] = False,
    states: Annotated[str | list[str], about("The states to wait for.", alias="for")] = _SETTLED,
    timeout: Timeout = None,
) -> list[Json]:
    """Wait as wait_session does, for all of several sessions or for any one of them. Returns those
    that are there."""
    wanted = states.split(",") if isinstance(states, str) else states
    rows = list(map(find_session, sessions))
    return with_status(core(), waiting.wait_for_several(core(), rows, wanted, timeout, any_one))


@tools.tool("reads")
def capture_session_output(
    session: Ref,
    lines: Annotated[int, about("How many; at most 10000.")] = DEFAULT_CAPTURE_LINES,
) -> Json:
    """Read the last lines of a session's screen and scrollback, as plain text in `output`."""
    return terminal.capture(core(), find_session(session), lines)


@tools.tool("destroys")
def delete_session(
    session: Ref, force: Annotated[bool, about("End it now, not in a few seconds.")] = False
) -> Json:
    """Delete a session. Its agent ends, its worktree goes to the trash and its branch stays.
    restore_session undoes this."""
    return asdict(trash.delete_session(core(), find_session(session, deleted=force), force))


@tools.tool("adds")
def restore_session(session: Ref) -> Json:
    """Bring a deleted session back, with its files and its conversation."""
    return noted(*trash.restore_session(core(), find_deleted(session)))
