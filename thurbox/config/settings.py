"""settings.toml."""

from typing import Annotated, Literal

from msgspec import Meta, field

from thurbox.config.hooks import Hook
from thurbox.config.keys import check_keys, check_theme
from thurbox.config.notifications import Notifications
from thurbox.config.typed_toml import Table


class Settings(Table, frozen=True):
    scrollback_lines: Annotated[int, Meta(ge=0, le=1_000_000)] = 10_000
    reap_after_secs: Annotated[int, Meta(ge=0)] = 10
    trash_days: Annotated[int, Meta(ge=0)] = 14
    checkpoint_budget_mib: Annotated[int, Meta(ge=1)] = 256
    share_checkouts: Literal["off", "ask", "on"] = "off"
    max_running_tasks: Annotated[int, Meta(ge=0)] = 0
    max_awake_agents: Annotated[int, Meta(ge=0)] = 12
    sleep_after_secs: Annotated[int, Meta(ge=0)] = 900
    daily_budget_usd: Annotated[float, Meta(ge=0)] = 0
    admin: bool = True
    editor: str = ""
    theme: str = "thurbox-dark"
    keys: dict[str, str | list[str]] = field(default_factory=dict)
    notifications: Notifications = Notifications()
    hooks: tuple[Hook, ...] = ()

    def __post_init__(self) -> None:
        check_theme(self.theme)
        check_keys(self.keys)
