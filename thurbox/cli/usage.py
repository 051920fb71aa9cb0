"""`usage` and `quota`."""

import click

from thurbox.cli.framework import TEXT, core, verb
from thurbox.cli.output import note, show, wants_text
from thurbox.ops.actions.usage import get_quota, get_usage
from thurbox.ops.state.usage.totals import GROUPINGS, By

_TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


@verb()
@click.option("--by", type=click.Choice(GROUPINGS), default="session", help="What a row sums up.")
@click.option(
    "--since", type=TEXT, metavar="WHEN", help="Only from then on: 2h, 7d, 9:30 or an ISO time."
)
def usage(by: By, since: str | None) -> None:
    """Sum up tokens and their cost at list prices, purged sessions included."""
    rows, notes = get_usage(core(), by, since)
    if wants_text():
        for row in rows:
            row |= {kind: f"{row[kind]:,}" for kind in _TOKENS}
            row["cost_usd"] = None if row["cost_usd"] is None else f"{row['cost_usd']:,.2f}"
    show(rows, columns=("key", *_TOKENS, "cost_usd"))
    note(notes)


@verb()
def quota() -> None:
    """List how much of each subscription's limits is used, and when they reset."""
    rows, notes = get_quota(core())
    show(rows, columns=("agent", "account", "window_minutes", "used_percent", "resets_at"))
    note(notes)
