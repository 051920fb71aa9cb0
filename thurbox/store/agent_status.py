"""What is known of an agent's turns, from which ops.state.refresh concludes its state."""

from peewee import BooleanField, IntegerField, TextField

from thurbox.model import State, TurnEnd
from thurbox.store.database import EnumField, JSONField, Model, db, sql_list
from thurbox.store.sessions import Phase


class AgentStatus(Model):
    session_id = TextField(primary_key=True)

    # Over the session's whole life. A turn is open while `started` is ahead of `ended`.
    started = IntegerField(default=0)
    ended = IntegerField(default=0)
    last_end = EnumField[TurnEnd | None](TurnEnd, null=True)
    # What it was doing when a reboot or a kill ended it: working, blocked or done. Until its next
    # turn, or until someone ends it on purpose.
    lost_in = EnumField[State | None](State, null=True)

    # The conversation
    blank = BooleanField(default=False)  # it has had no turn
    forked_from = TextField(null=True)

    # This launch
    launch_id = TextField(null=True)
    prompted = BooleanField(default=False)  # a first prompt is on its way
    edge = TextField(null=True)  # the last that a hook or a signal reported
    ending = EnumField[TurnEnd | None](TurnEnd, null=True)  # reported, but not yet on the display
    rest = EnumField[State | None](State, null=True)  # the state between turns
    error = TextField(null=True)
    nested = JSONField(default=list)  # conversations of agents that this one ran
    doubt_since = IntegerField(null=True)
    # While the rules and the window's last output match this, there is nothing new to see.
    quiet_stamp = TextField(null=True, column_name="settled")
    decided_by = TextField(null=True)


def watched(host: str) -> list[tuple[str, State, str | None, int | None, str | None]]:
    """Id, state, launch id, exit code and `quiet_stamp` of each session that may have a window.

    Plain SQL, because this runs every second however idle the agents are.
    """
    query = f"""SELECT s.id, s.state, s.launch_id, s.exit_code, a.settled
        FROM session s LEFT JOIN agent_status a ON a.session_id = s.id
        WHERE s.host = ? AND s.phase IN {sql_list([Phase.LIVE, Phase.DELETED])}"""
    return list(db.execute_sql(query, (host,)))


def update_status(session_id: str, **changes: object) -> None:
    """Change a session's AgentStatus, making the row if there is none."""
    AgentStatus.insert(session_id=session_id).on_conflict_ignore().execute()
    AgentStatus.update(**changes).where(AgentStatus.session_id == session_id).execute()
