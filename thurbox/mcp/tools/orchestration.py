import math
from typing import Annotated, Any

from thurbox.mcp.framework import Id, Json, Raw, Ref, Timeout, Toolset, about, core, noted
from thurbox.mcp.options import SPELLINGS, request_from, session_options
from thurbox.ops.actions import backlog, mail, schedules, tasks
from thurbox.ops.prompts.mail import message_object
from thurbox.ops.prompts.schedules import find_schedule
from thurbox.ops.refs import find_session, given_or_caller
from thurbox.ops.times import parse_duration, parse_time

tools = Toolset("Tasks, mail, schedules and requests", "task", "message", "schedule", "request")

ScheduleId = Annotated[Id, about("The scheduled command's id.")]
_TASK_SPELLINGS = {
    "description": "prompt",
    "repo": "repo_path",
    "worktree": "worktree_branch",
    "base": "base_branch",
}


@tools.tool("destroys", **SPELLINGS, **_TASK_SPELLINGS)
@session_options("worktree", "pr")
def new_task(
    title: Annotated[str | None, about("By default, the start of the prompt.")] = None,
    session: Annotated[str | None, about("Give it to this session, and make no new one.")] = None,
    later: Annotated[bool, about("Only record it, for run_task to start.")] = False,
    attempts: Annotated[
        list[str] | None, about("AGENT[:MODEL] for each agent that is to try it.", alias="attempt")
    ] = None,
    after: Annotated[list[Id] | None, about("Start when these tasks' work has landed.")] = None,
    issue: Annotated[
        int | str | None,
        about("A GitHub issue's number or URL. A stranger's is only recorded, for you to read."),
    ] = None,
    **options: Any,
) -> Json:
    """Record a task, give it a worktree and an agent of its own, and prompt that agent. If too
    many tasks are running, it is `waiting` and starts by itself later."""
    request = request_from(options, needs_place=session is None)
    target = None if session is None else find_session(session)
    more: Json = {"attempts": attempts or (), "after": after or ()}
    if issue is not None:
        more["issue"] = backlog.get_issue(core(), str(issue), request, target)
    return noted(
        *tasks.create_task(core(), request, title, session=target, start=not later, **more)
    )


@tools.tool("adds")
def send_message(
    to: Ref,
    kind: Annotated[str, about("Any short word. `result` completes the sender's task.")],
    body: Annotated[str, about("At most 64 KiB.")],
    sender: Annotated[str | None, about("By default, the calling session.", alias="from")] = None,
    task: Annotated[Id | None, about("The task it is about. By default, the sender's.")] = None,
    no_wake: Annotated[bool, about("Do not prompt the agent to read it.")] = False,
) -> Json:
    """Put a message in a session's inbox, and prompt its agent to read it when it is free."""
    how: Json = {"sender": sender, "task_id": task, "wake": not no_wake}
    return mail.send_message(core(), find_session(to), kind, body, **how)


@tools.tool("adds", session="for")
def read_inbox(
    owner: Annotated[str | None, about("By default, the calling session.", alias="for")] = None,
    claim: Annotated[bool, about("Mark them read. Each goes to exactly one claimer.")] = False,
    everything: Annotated[bool, about("Read messages too.", alias="all")] = False,
    limit: Annotated[Id | None, about("At most this many.")] = None,
    wait: Annotated[bool | float, about("Wait for mail: true, or a number of seconds.")] = False,
    timeout: Timeout = None,
) -> list[Json]:
    """List a session's unread messages, oldest first."""
    session = given_or_caller(core(), owner, "`for`", deleted=True)
    if timeout is None and wait is not False:
        timeout = math.inf if wait is True else wait
    how: Json = {"claim": claim, "everything": everything, "limit": limit, "wait": timeout}
    return [message_object(message) for message in mail.read_inbox(core(), session, **how)]


@tools.tool("destroys")
def schedule_command(
    session: Ref,
    command_text: Annotated[str, about("The prompt.")],
    scheduled_at: Annotated[int | str | None, about("Unix milliseconds, or an ISO time.")] = None,
    delay: Annotated[str | None, about("From now, such as 10m or 1h30m.", alias="in")] = None,
    cron: Annotated[str | None, about("A cron expression in local time, to repeat it.")] = None,
    raw: Raw = False,
) -> Json:
    """Send a session a prompt later. Say when with exactly one of scheduled_at, in and cron."""
    at = None if scheduled_at is None else parse_time(str(scheduled_at))
    after = None if delay is None else parse_duration(delay)
    when: Json = {"at": at, "after": after, "cron": cron}
    return schedules.create_schedule(core(), find_session(session), command_text, **when, raw=raw)


@tools.tool("reads")
def list_scheduled_commands(
    session: Annotated[str | None, about("Only this session's.")] = None,
    everything: Annotated[bool, about("Executed and cancelled ones too.", alias="all")] = False,
) -> list[Json]:
    """List pending scheduled commands, the next first."""
    owner = None if session is None else find_session(session, deleted=True)
    return schedules.list_schedules(core(), owner, everything=everything)


@tools.tool("reads")
def get_scheduled_command(id: ScheduleId) -> Json:
    """Get one scheduled command. Its `status` is pending, executed or cancelled."""
    return schedules.get_schedule(core(), find_schedule(id))


@tools.tool("destroys")
def cancel_scheduled_command(id: ScheduleId) -> Json:
    """Cancel a scheduled command that has not been sent yet."""
    return schedules.cancel_schedule(core(), find_schedule(id))
