"""Tokens and cost, and the quota of each account."""

from typing import Annotated

from thurbox.hosts.local import LOCAL
from thurbox.ops.actions.framework import Json, Noted, action
from thurbox.ops.core import Core
from thurbox.ops.state.refresh import refresh
from thurbox.ops.state.usage import counting, quota, totals
from thurbox.ops.times import parse_past


@action("usage", tool="get_usage")
def get_usage(
    core: Core,
    by: Annotated[totals.By, "What each row sums up."] = "session",
    since: Annotated[str | None, "Only from then on: 2h, 7d, 9:30 or an ISO time."] = None,
) -> Noted[list[Json]]:
    """Sum up tokens and their cost at list prices, purged sessions included."""
    start = 0 if since is None else parse_past(since)
    notes = _count(core)
    rows = totals.totals(by, start)
    notes += [
        f"{name}: skipped {lines} damaged or huge transcript line(s)"
        for name, lines in totals.skipped_lines()
    ]
    if any(row.cost_usd is None for row in rows):
        models = (row.key for row in totals.totals("model", start) if row.cost_usd is None)
        notes.append(f"no price is known for {', '.join(models)}")
    if included := sum(row.subscription_usd for row in rows):
        notes.append(
            f"${included:,.2f} of this ran on a subscription: an estimate of value, not money spent"
        )
    return Noted([row._asdict() for row in rows], notes)


@action("quota", tool="get_quota")
def get_quota(core: Core) -> Noted[list[Json]]:
    """List how much of each subscription's limits is used, and when they reset."""
    notes = _count(core)
    return Noted([window._asdict() for window in quota.open_windows()], notes)


def _count(core: Core) -> list[str]:
    refresh(core, host=LOCAL)
    return counting.count_everything(core)
