"""What the dashboard shows of usage: always a little, and more in the Usage view."""

from datetime import date, timedelta
from typing import NamedTuple

from thurbox.ops.state.usage.quota import QuotaInfo, open_windows
from thurbox.ops.state.usage.totals import By, Total, cost_today, skipped_lines, start_of, totals
from thurbox.store.database import db

CHART_DAYS = 90


class UsageInfo(NamedTuple):
    cost_today: float = 0
    windows: tuple[QuotaInfo, ...] = ()
    expires_at: int | None = None  # when time alone makes one of these untrue
    stamp: tuple[float, ...] = ()  # changes whenever anything is counted


def read_usage_info() -> UsageInfo:
    cost, windows = cost_today(), tuple(open_windows())
    ends = [window.resets_at for window in windows]
    ends += [start_of(date.today() + timedelta(days=1))] * bool(cost)
    stamp = db.execute_sql("SELECT total(position) FROM usage_file").fetchone()
    return UsageInfo(cost, windows, min(ends, default=None), stamp)


class Report(NamedTuple):
    days: tuple[tuple[date, Total | None], ...] = ()  # up to today
    rows: tuple[Total, ...] = ()
    skipped_lines: int = 0


def read_report(by: By, days: int | None) -> Report:
    """The last months by day, and the totals of so many days, or of all time."""
    today = date.today()
    dates = [today - timedelta(days=back) for back in reversed(range(CHART_DAYS))]
    by_day = {total.key: total for total in totals("day", start_of(dates[0]))}
    since = start_of(today - timedelta(days=days - 1)) if days else 0
    return Report(
        tuple((day, by_day.get(day.isoformat())) for day in dates),
        tuple(totals(by, since)),
        sum(lines for _, lines in skipped_lines()),
    )
