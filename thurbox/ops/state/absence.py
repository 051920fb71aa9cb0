"""When the operator last used a dashboard."""

from thurbox.store.database import short_busy_timeout
from thurbox.store.values import get_value, set_value

_LEFT_AT = "operator_left_at"


def note_leaving(moment: int) -> None:
    if moment > left_at():
        with short_busy_timeout():  # A dashboard that is quitting waits for this.
            set_value(_LEFT_AT, moment)


def left_at() -> int:
    """That moment, or 0 if no dashboard has been left yet."""
    return int(get_value(_LEFT_AT, 0))
