"""What is known of an agent's turns, from which ops.state concludes its state."""

from peewee import BooleanField, IntegerField, JSONField, TextField

from thurbox.store.database import Model


class AgentStatus(Model):
    session_id = TextField(primary_key=True)

    # Over the session's whole life. A turn is open while `started` is ahead of `ended`.
    started = IntegerField(default=0)
    ended = IntegerField(default=0)
    last_end = TextField(null=True)

    # The conversation
    blank = BooleanField(default=False)  # it has had no turn
    forked_from = TextField(null=True)
    wanted_title = TextField(null=True)  # a rename that is still to be typed

    # This launch
    launch_id = TextField(null=True)
    prompted = BooleanField(default=False)  # a first prompt is on its way
    edge = TextField(null=True)  # the last that a hook or a signal reported
    ending = TextField(null=True)  # a reported end that the display has yet to confirm
    rest = TextField(null=True)  # the state between turns
    error = TextField(null=True)
    nested = JSONField(default=list)  # conversations of agents that this one ran
    doubt_since = IntegerField(null=True)
    settled = TextField(null=True)  # while the window matches this, there is nothing new to see
    decided_by = TextField(null=True)
