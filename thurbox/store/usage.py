"""Tokens and cost, which outlast their sessions; quota; and waits for a usage limit to reset."""

from peewee import AutoField, BooleanField, CompositeKey, FloatField, IntegerField, TextField

from thurbox.store.database import Model

# The span of one total. Every time zone's days are made of whole ones.
QUARTER_MS = 900_000
NANODOLLARS = 1_000_000_000  # Sums of whole numbers stay exact.


class Spender(Model):
    """A session that has been counted, with what must be known of it after a purge."""

    id = AutoField()
    session_id = TextField()
    name = TextField()
    project_id = TextField()
    project = TextField()
    task_id = IntegerField(null=True)
    agent = TextField()
    on_subscription = BooleanField(default=False)
    skipped_lines = IntegerField(default=0)


class UsageFile(Model):
    """How far one of a session's transcripts has been counted."""

    session_id = TextField()
    path = TextField()
    conversation_id = TextField()  # of the session, also for a subagent's file
    is_subagent = BooleanField(default=False)
    position = IntegerField(default=0)
    mark = IntegerField(default=0)
    notes = TextField(default="{}")  # agents.usage.Notes
    skipped_lines = IntegerField(default=0)

    class Meta:
        primary_key = CompositeKey("session_id", "path")


class UsageAnswer(Model):
    """One answer of a model, however many transcripts hold it. Triggers keep UsageTotal in step."""

    id = IntegerField(primary_key=True)  # a hash of the CLI's id for it
    spender_id = IntegerField()
    is_inherited = (
        BooleanField()
    )  # It is older than its session, so another may turn out to own it.
    at = IntegerField()
    model = TextField()
    input = IntegerField()
    output = IntegerField()
    cache_read = IntegerField()
    cache_write = IntegerField()
    cache_write_1h = IntegerField()
    web_searches = IntegerField()
    speed = TextField(null=True)
    nanodollars = IntegerField(null=True)  # None if its model has no known price


class UsageTotal(Model):
    """The sum of one session's answers by one model in a quarter of an hour."""

    since = IntegerField()
    spender_id = IntegerField()
    model = TextField()
    input = IntegerField()
    output = IntegerField()
    cache_read = IntegerField()
    cache_write = IntegerField()
    nanodollars = IntegerField()  # of those that have a price
    answers = IntegerField()
    unpriced = IntegerField()

    class Meta:
        primary_key = CompositeKey("since", "spender_id", "model")


class Quota(Model):
    """The latest that any session has heard of one window of an account."""

    agent = TextField()
    account = TextField()
    window_minutes = IntegerField()
    used_percent = FloatField()
    resets_at = IntegerField()
    heard_at = IntegerField()

    class Meta:
        primary_key = CompositeKey("agent", "account", "window_minutes")


class LimitWait(Model):
    """A session that a usage limit refused, and that has had no answer since."""

    session_id = TextField(primary_key=True)
    account = TextField()
    limited_at = IntegerField()
    turn = IntegerField()  # the one that was refused
    tries = IntegerField(default=0)  # how often it has been told to go on, in vain
    schedule_id = IntegerField(null=True)  # the schedule that tells it to
