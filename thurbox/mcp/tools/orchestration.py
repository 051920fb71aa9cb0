import math
from typing import Annotated, Any, Literal

from thurbox.mcp.framework import Id, Json, Raw, Ref, Timeout, Toolset, about, core, noted
from thurbox.mcp.options import SPELLINGS, request_from, session_options
from thurbox.ops import times
from thurbox.ops.prompts import mail, schedules
from thurbox.ops.refs import find_session, given_or_caller
from thurbox.ops.review import survey
from thurbox.ops.tasks import lifecycle

tools = Toolset("Tasks, mail and schedules")

ScheduleId = Annotated[Id, about("The scheduled command's id.")]
_TASK_SPELLINGS = {
    "description": "prompt",
    "repo": "repo_path",
    "worktree": "worktree_branch",
    "base": "base_branch",
}


@tools.tool("destroys", **SPELLINGS, **_TASK_SPELLINGS)
@session_options("worktree")
def new_task(
    title: Annotated[str | None, about("By default, the start of the prompt.")] = None,
    session: Annotated[str | None, about("Give it to this session, and make no new one.")] = None,
    **options: Any,
) -> Json:
    """Record a task, give it a worktree and an agent of its own, and prompt that agent. If too
    many tasks are running, it is `waiting` and starts by itself later."""
    request = request_from(options, needs_place=session is None)
    outcome = lifecycle.create_task(core(), request, title, session=session, start=True)
    return noted(lifecycle.task_object(outcome.task), outcome.notes)


@tools.tool("reads")
def list_tasks(
    status: Annotated[Literal["todo", "in_progress", "done"] | None, about("Only these.")] = None,
) -> list[Json]:
    """List tasks, oldest first, each with the `session_id` that works on it."""
    return lifecycle.list_tasks(status)


@tools.tool("reads")
def list_reviews(
    everything: Annotated[bool, about("Also unfinished and settled work.", alias="all")] = False,
) -> list[Json]:
    """List finished work that has not landed: each session's branch, how much it changed, and
    which other sessions changed the same files."""
    return [survey.entry_object(e) for e in survey.list_reviews(core(), everything=everything)]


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
    how: Json = {"claim": claim, "everything": everything, "limit": limit}
    if timeout is None and wait is False:
        messages = mail.read_inbox(core(), session, **how)
    else:
        patience = timeout if timeout is not None else math.inf if wait is True else wait
        messages = mail.wait_for_mail(core(), session, patience, **how)
    return [mail.message_object(message) for message in messages]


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
    at = None if scheduled_at is None else times.parse_time(str(scheduled_at))
    after = None if delay is None else times.parse_duration(delay)
    when: Json = {"at": at, "after": after, "cron": cron}
    made = schedules.create_schedule(core(), find_session(session), command_text, **when, raw=raw)
    return schedules.schedule_object(made)


@tools.tool("reads")
def list_scheduled_commands(
    session: Annotated[str | None, about("Only this session's.")] = None,
    everything: Annotated[bool, about("Executed and cancelled ones too.", alias="all")] = False,
) -> list[Json]:
    """List pending scheduled commands, the next first."""
    owner = None if session is None else find_session(session, deleted=True)
    return schedules.list_schedules(owner, everything=everything)


@tools.tool("reads")
def get_scheduled_command(id: ScheduleId) -> Json:
    """Get one scheduled command. Its `status` is pending, executed or cancelled."""
    return schedules.schedule_object(schedules.find_schedule(id))


@tools.tool("destroys")
def cancel_scheduled_command(id: ScheduleId) -> Json:
    """Cancel a scheduled command that has not been sent yet."""
    return schedules.schedule_object(schedules.cancel_schedule(core(), id))
