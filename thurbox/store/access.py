"""Roles, MCP servers and skills, and what agents ask of the operator."""

from peewee import AutoField, IntegerField, TextField

from thurbox.store.database import JSONField, Model, now

HELD_COMMAND = "command"  # The kind of request that thurbox itself makes for a session.


class Preset(Model):
    id = AutoField()
    kind = TextField()  # role, MCP server or skill
    name = TextField()
    value = JSONField()


class Request(Model):
    id = AutoField()
    kind = TextField()  # create, task, move, keys, approve, command, or an action's verb
    status = TextField(default="pending")  # pending, approved, denied or expired
    asker_id = TextField()
    created_at = IntegerField(default=now)
    decided_at = IntegerField(null=True)
    summary = TextField()
    facts = JSONField(default=dict)  # What the operator decides by.
    result = JSONField(null=True)
    arguments = JSONField(default=dict)  # What it takes to carry it out.
