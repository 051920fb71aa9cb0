"""The [notifications] table of settings.toml."""

from thurbox.config.typed_toml import Table


class Notifications(Table, frozen=True):
    pass
