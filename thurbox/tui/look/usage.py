"""How cost, context and quota look."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from posixpath import basename

from thurbox.ops.state.overview import SessionInfo
from thurbox.ops.state.usage.quota import QuotaInfo
from thurbox.tui.look import styled
from thurbox.tui.look.styled import Part
from thurbox.tui.look.words import clock, short_number, span

_NEARLY_FULL, _FULL = 80, 95


def dollars(amount: float) -> str:
    if 0 < amount < 0.005:
        return "<$0.01"
    return f"${amount:,.0f}" if amount >= 1000 else f"${amount:.2f}"


def fullness_style(percent: float, otherwise: str = "") -> str:
    if percent >= _NEARLY_FULL:
        return styled.ERROR if percent >= _FULL else styled.WARNING
    return otherwise


def gauge(share: float, width: int, style: str) -> list[Part]:
    """A bar of `width` cells, filled to a share between 0 and 1."""
    filled = min(max(round(share * width), share > 0), width)
    return [Part("━" * filled, style), Part("─" * (width - filled), styled.FAINT)]


def cost_and_context(session: SessionInfo) -> list[Part]:
    """A session's cost and how full its context is, as far as they are known."""
    context = [Part(f"{short_number(session.tokens)} tokens")] if session.tokens else []
    if (percent := session.context_percent) is not None:
        context = [Part(f"{percent}% context", fullness_style(percent))]
    cost = [] if session.cost_usd is None else [Part(dollars(session.cost_usd))]
    return styled.joined([cost, context])


def context_facts(session: SessionInfo) -> list[Part]:
    """How full a session's context is, as a share and in tokens."""
    percent = session.context_percent
    share = [] if percent is None else [Part(f"{percent}% full", fullness_style(percent))]
    tokens = [Part(f"{short_number(session.tokens)} tokens")] if session.tokens else []
    return styled.joined([share, tokens])


def window_name(window: QuotaInfo) -> str:
    return span(window.window_minutes * 60_000)


def account_name(window: QuotaInfo, windows: Sequence[QuotaInfo]) -> str:
    """The agent's name, and more only where it has several accounts."""
    accounts = {other.account for other in windows if other.agent == window.agent}
    if len(accounts) == 1:
        return window.agent
    host = "" if window.account.startswith("/") else window.account.partition(":")[0]
    return f"{window.agent} ({host or basename(window.account)})"


def quota_summaries(windows: Sequence[QuotaInfo]) -> Iterator[list[Part]]:
    """The quota for the header, in ever fewer words."""
    accounts = [list(own) for _, own in groupby(windows, lambda w: (w.agent, w.account))]
    fullest = [[max(own, key=lambda window: window.used_percent)] for own in accounts]
    worst = sorted(fullest, key=lambda own: -own[0].used_percent)[:1]
    for shown, resets in ((accounts, True), (fullest, True), (worst, True), (worst, False)):
        yield styled.joined((_account(own, windows, resets=resets) for own in shown), "  ")


def _account(own: list[QuotaInfo], windows: Sequence[QuotaInfo], *, resets: bool) -> list[Part]:
    parts = [Part(account_name(own[0], windows), styled.MUTED)]
    for window in own:
        used = window.used_percent
        parts += [Part(f"{'' if window is own[0] else ' ·'} {window_name(window)} ", styled.MUTED)]
        parts += [Part(f"{used:.0f}%", fullness_style(used))]
        parts += [Part(f" ↻{clock(window.resets_at)}", styled.MUTED)] * resets
    return [part._replace(action="view_usage") for part in parts]
