"""`schedule`."""

import click

from thurbox.cli.framework import DURATION, ID, REF, TEXT, Group, core, find
from thurbox.cli.output import show
from thurbox.ops.actions import schedules
from thurbox.ops.prompts.schedules import find_schedule
from thurbox.ops.times import parse_time

schedule = Group("schedule", help="Send a prompt later, once or again and again.")

id_argument = click.argument("schedule_id", type=ID, metavar="ID")


@schedule.command()
@click.option("--session", "ref", required=True, type=REF, help="Who gets it.")
@click.option("--command", required=True, type=TEXT, help="The prompt.")
@click.option("--at", help="Unix milliseconds, an ISO time, or a time of day such as 9:30.")
@click.option("--in", "after", type=DURATION, help="From now, such as 10m.")
@click.option("--cron", help="A cron expression, in local time.")
@click.option("--raw", is_flag=True, help="Let a leading / or ! be a command of the agent's.")
def create(
    ref: str, command: str, at: str | None, after: int | None, cron: str | None, raw: bool
) -> None:
    """Schedule a prompt."""
    when = None if at is None else parse_time(at)
    show(
        schedules.create_schedule(
            core(), find(ref), command, at=when, after=after, cron=cron, raw=raw
        )
    )


@schedule.command("list")
@click.option("--session", "ref", type=REF, help="Only this session's.")
@click.option("--all", "everything", is_flag=True, help="Executed and cancelled ones too.")
def list_(ref: str | None, everything: bool) -> None:
    """List pending schedules, the next first."""
    session = find(ref, deleted=True) if ref else None
    rows = schedules.list_schedules(core(), session, everything=everything)
    columns = ("id", "session_id", "status", "scheduled_at", "cron", "command_text")
    show(rows, columns=columns)


@schedule.command()
@id_argument
def get(schedule_id: int) -> None:
    """Show one schedule."""
    show(schedules.get_schedule(core(), find_schedule(schedule_id)))


@schedule.command()
@id_argument
def cancel(schedule_id: int) -> None:
    """Cancel a schedule."""
    result = schedules.cancel_schedule(core(), find_schedule(schedule_id))
    show(result, f"Cancelled schedule {schedule_id}.")
