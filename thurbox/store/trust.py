"""The .thurbox.toml of each repository, as it was when the user last trusted it."""

from peewee import AutoField, BooleanField, TextField

from thurbox.store.database import Model


class Trust(Model):
    id = AutoField()
    host = TextField()
    repo_path = TextField()
    digest = TextField()
    has_hooks = BooleanField()
    content = TextField()
