"""Mail between sessions."""

from peewee import AutoField, IntegerField, TextField

from thurbox.store.database import Model, now


class Message(Model):
    id = AutoField()
    to_session_id = TextField()
    from_session_id = TextField(null=True)
    from_task_id = IntegerField(null=True)
    kind = TextField()
    created_at = IntegerField(default=now)
    read_at = IntegerField(null=True)
    body = TextField()
