"""What each agent is asking the operator."""

from peewee import AutoField, IntegerField, TextField

from thurbox.store.database import JSONField, Model, now


class Question(Model):
    """One showing of a dialog. If the dialog changes or comes again, it gets a new id."""

    id = AutoField()
    session_id = TextField(unique=True)
    launch_id = TextField(null=True)
    asked_at = IntegerField(default=now)
    answered_at = IntegerField(null=True)  # Its keys are pressed, and the CLI has yet to redraw.
    fingerprint = TextField()  # of what the dialog asks and offers
    drawn_as = TextField()  # a digest of its lines on screen
    group = TextField(column_name="group_key")  # the same for identical requests
    summary = TextField()  # one line
    dialog = JSONField()  # an agents.dialogs.Dialog, with its hidden characters spelt out
