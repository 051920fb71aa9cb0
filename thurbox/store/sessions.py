"""Projects and sessions."""

from enum import StrEnum

from peewee import AutoField, BooleanField, FloatField, IntegerField, TextField

from thurbox.model import State
from thurbox.store.database import EnumField, JSONField, Model, now


class Phase(StrEnum):
    """Where a session is in its life. An -ING phase is an intent that the next tick can finish."""

    CREATING = "creating"
    LIVE = "live"
    DELETED = "deleted"  # hidden, but still running until it is reaped
    REAPING = "reaping"
    TRASHED = "trashed"
    RESTORING = "restoring"
    PURGING = "purging"


DELETED_PHASES = (Phase.DELETED, Phase.REAPING, Phase.TRASHED, Phase.RESTORING)


class Sleep(StrEnum):
    """Where an agent is in a sleep. Its state stays as it was throughout."""

    ASLEEP = "asleep"
    WAKING = "waking"  # started again, and not at its prompt yet


class Project(Model):
    id = TextField(primary_key=True)
    name = TextField()
    host = TextField()
    repos = JSONField(default=list)
    display_order = IntegerField(default=0)
    deleted_at = IntegerField(null=True)
    provisional = BooleanField(default=False)  # Made for a session that is still being created.


class Session(Model):
    id = TextField(primary_key=True)
    name = TextField()
    name_given = BooleanField(default=False)
    title = TextField(null=True)
    project_id = TextField()
    parent_id = TextField(null=True)
    creator_id = TextField(null=True)  # The session that asked for it, if one did.
    task_id = IntegerField(null=True)
    display_order = IntegerField(default=0)

    # What runs, and where
    host = TextField()
    repo_path = TextField()
    cwd = TextField()
    workspace = TextField(null=True)
    extra_dirs = JSONField(default=list)
    guest_of = TextField(null=True)
    base_branch = TextField(null=True)
    ports = JSONField(default=list)
    agent = TextField()
    command = JSONField(default=list)
    agent_args = JSONField(default=list)
    model = TextField(null=True)  # Only to be shown: a launch goes by its arguments.
    account_env = JSONField(default=dict)
    role = TextField(null=True)
    access = TextField(null=True)
    mcp_servers = JSONField(default=list)
    skills = JSONField(default=list)
    limits = JSONField(default=dict)  # ops.sessions.access.limits.Limits
    agent_session_id = TextField(null=True)

    # Its life
    phase = EnumField(Phase, default=Phase.CREATING)
    created_at = IntegerField(default=now)
    awaits_trust = BooleanField(default=False)
    gates_deferred = BooleanField(default=False)
    last_used_at = IntegerField(default=0)
    launch_id = TextField(null=True)
    opening = JSONField(
        null=True
    )  # The last launch's mode, and the conversation that it asked for.
    never_ran = BooleanField(default=False)  # That launch ended before its program began.
    predates_stamps = BooleanField(default=False)  # Nothing on its host says when it began.
    launched_at = IntegerField(null=True)
    deleted_at = IntegerField(null=True)
    trashed_at = IntegerField(null=True)
    trash_bytes = IntegerField(null=True)
    caches_checked = BooleanField(default=False)
    caches_dropped = BooleanField(default=False)

    # What ops.state.refresh last concluded
    state = EnumField(State, default=State.STARTING)
    state_since = IntegerField(default=now)
    seen = BooleanField(default=False)
    error = TextField(null=True)
    question = TextField(null=True)
    exit_code = IntegerField(null=True)
    sleep = EnumField[Sleep | None](Sleep, null=True)
    memory_bytes = IntegerField(null=True)
    tokens = IntegerField(null=True)
    # Each on one line, and only of the latest turn
    running_tool = TextField(null=True)
    last_reply = TextField(null=True)

    snoozed_until = IntegerField(null=True)

    # What ops.state.usage last counted
    counted_at = IntegerField(default=0)
    cost_usd = FloatField(null=True)  # None if nothing is counted, or a price is unknown
    context_percent = IntegerField(null=True)
    limited_until = IntegerField(null=True)  # when the usage limit that stopped it resets
    waits_with = TextField(null=True)  # the session that needs the operator for the same limit


class FormerName(Model):
    name = TextField(primary_key=True)
    session_id = TextField()


class Attention(Model):
    """A reason, other than its state, why a session needs the operator."""

    id = AutoField()
    session_id = TextField()
    source = TextField()
    reason = TextField()
    since = IntegerField(default=now)
