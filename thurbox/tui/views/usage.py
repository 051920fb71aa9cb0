"""The Usage view: each account's quota, the cost of each day, and what was dearest."""

from collections.abc import Sequence
from datetime import date
from functools import partial
from typing import NamedTuple

from textual.app import ComposeResult
from textual.widget import Widget

from thurbox.ops.state.overview import SessionInfo
from thurbox.ops.state.usage.quota import QuotaInfo
from thurbox.ops.state.usage.report import Report, read_report
from thurbox.ops.state.usage.totals import By, Total
from thurbox.tui.look import styled
from thurbox.tui.look.hints import Hint
from thurbox.tui.look.sessions import look_of
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.look.themes import stylesheet
from thurbox.tui.look.usage import account_name, dollars, fullness_style, gauge, window_name
from thurbox.tui.look.words import clock, count, short_number
from thurbox.tui.ui import Ui
from thurbox.tui.views.base import View
from thurbox.tui.views.usage_chart import chart
from thurbox.tui.widgets.frames import label
from thurbox.tui.widgets.lines import Lines
from thurbox.tui.widgets.rows import ListMoves, Row, RowClicked, RowList

_GROUPINGS: tuple[By, ...] = ("session", "task", "project", "model")
_PERIODS = {"30 days": 30, "today": 1, "7 days": 7, "all time": None}
_KINDS = ("input", "output", "cache read", "cache write")
_ROOM_FOR_KINDS, _ROOM_FOR_SHARES = 110, 66
_NAME_CELLS, _NUMBER_CELLS = 44, 13


class Entry(NamedTuple):
    total: Total
    name: str
    mark: Part  # the state of its session, if that is live
    share: float  # of the dearest


class TotalList(RowList[Entry | None], can_focus=True, inherit_bindings=False):
    """The totals, under a heading, which is None."""


class UsageView(ListMoves, View):
    DEFAULT_CSS = stylesheet(__file__)
    rows: TotalList

    def __init__(self, ui: Ui) -> None:
        super().__init__(ui)
        self._quota = Lines(id="quota", classes="panel")
        self._chart = Lines(id="chart", classes="panel")
        self.rows = TotalList(_paint, lambda: ui.app.main.cursor_moved()).add_class("panel")
        self._by, self._period = _GROUPINGS[0], next(iter(_PERIODS))
        self._report, self._report_by = Report(), self._by
        self._asked: object = None

    def compose(self) -> ComposeResult:
        yield from (self._quota, self._chart, self.rows)

    @property
    def session(self) -> SessionInfo | None:
        entry = self.rows.current
        return self.ui.overview.sessions.get(str(entry.total.id)) if entry else None

    @property
    def default_focus(self) -> Widget:
        return self.rows

    def redraw(self) -> None:
        overview = self.ui.overview
        names = tuple(session.name for session in overview.sessions.values())
        wanted = (self._by, self._period, overview.usage.stamp, names, date.today())
        if wanted != self._asked:
            self._asked = wanted
            self.run_worker(self._load(), exclusive=True)
        self._draw()

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw)

    def select(self, session_id: str) -> bool:
        return self.rows.select(session_id)

    def hints(self) -> list[Hint]:
        hints = [Hint("open", "go to session")] * bool(self.session)
        hints += [Hint("right", f"by {self._next_grouping(1)}"), Hint("scope", "period")]
        return [Hint("back", "clear filter")] * bool(self.ui.filter) + hints

    async def do_open(self) -> None:
        session = self.ui.session
        await self.ui.app.main.switch("sessions")
        await self.ui.app.main.reveal(session.id)

    def do_left(self) -> None:
        self._by = self._next_grouping(-1)
        self.ui.app.main.redraw()

    def do_right(self) -> None:
        self._by = self._next_grouping(1)
        self.ui.app.main.redraw()

    def do_scope(self) -> None:
        periods = list(_PERIODS)
        self._period = periods[(periods.index(self._period) + 1) % len(periods)]
        self.redraw()

    def on_row_clicked(self, event: RowClicked) -> None:
        if event.twice:
            self.ui.perform("open")

    def _next_grouping(self, direction: int) -> By:
        return _GROUPINGS[(_GROUPINGS.index(self._by) + direction) % len(_GROUPINGS)]

    async def _load(self) -> None:
        by = self._by
        try:
            self._report = await self.ui.read(partial(read_report, by, _PERIODS[self._period]))
        except Exception as error:
            return self.ui.report(error)
        self._report_by = by
        self._draw()
        return self.ui.app.main.cursor_moved()

    def _draw(self) -> None:
        self._draw_quota()
        self._draw_chart()
        self._draw_totals()

    def _draw_quota(self) -> None:
        windows = self.ui.overview.usage.windows
        # The fullest come first where there is no room for all.
        room = max(self.size.height // 4, 1)
        kept = sorted(windows, key=lambda window: -window.used_percent)[:room]
        shown = [window for window in windows if window in kept]
        self._quota.display = bool(shown)
        if self._quota.styles.height is None or self._quota.styles.height.value != len(shown) + 2:
            self._quota.styles.height = len(shown) + 2
            self.call_after_refresh(self._draw_chart)
        hidden = len(windows) - len(shown)
        label(self._quota, [Part("Quota")], [Part(f"{hidden} more", styled.MUTED)] * bool(hidden))
        self._quota.show(*(_quota_line(w, windows, self.size.width - 4) for w in shown))

    def _draw_chart(self) -> None:
        days, size = self._report.days, self._chart.size
        if not (days and size.area):
            return
        totals = [total for _, total in days if total]
        budget = self.ui.core.config.settings.daily_budget_usd
        today = self.ui.overview.usage.cost_today
        title = [Part("Today "), Part(dollars(today), styled.BOLD)]
        if budget:
            title.append(Part(f" of {dollars(budget)}", fullness_style(100 * today / budget)))
        by_tokens = bool(totals) and not any(total.priced_usd for total in totals)
        if by_tokens:
            title = [Part("Tokens by day")]
        remark = ""
        if any(total.subscription_usd for total in totals):
            remark = "on a subscription, an estimate of value, not money spent"
            remark = remark if len(remark) < size.width - 4 else "estimated value, not money spent"
        label(self._chart, title, [Part(remark, styled.MUTED)] * bool(remark))
        amounts = [
            (day, (total.tokens if by_tokens else total.priced_usd) if total else 0)
            for day, total in days
        ]
        self._chart.show(*chart(amounts, size.width, size.height, budget, tokens=by_tokens))

    def _draw_totals(self) -> None:
        totals, words = self._report.rows, self.ui.filter.casefold().split()
        dearest = max((total.priced_usd for total in totals), default=0) or 1
        entries = [self._entry(total, total.priced_usd / dearest) for total in totals]
        entries = [e for e in entries if all(word in e.name.casefold() for word in words)]
        rows: list[Row[Entry | None]] = [Row(entry.total.id, entry) for entry in entries]
        heading: list[Row[Entry | None]] = [Row((), None, selectable=False)] * bool(rows)
        nothing = " No match." if totals else " Nothing yet. An agent's turns are counted here."
        self.rows.show(heading + rows, [Line(), Line([Part(nothing, styled.MUTED)])])
        title = [Part(f"Dearest {self._report_by}s"), Part(f" · {self._period}", styled.MUTED)]
        skipped = self._report.skipped_lines
        remarks = [
            [Part(f"/{self.ui.filter}", styled.ACCENT)] * bool(words),
            [Part(f"{count(skipped, 'damaged line')} skipped", styled.WARNING)] * bool(skipped),
            [Part(f"{_cost([e.total for e in entries])} in all")] * bool(entries),
        ]
        label(self.rows, title, styled.joined(remarks))

    def _entry(self, total: Total, share: float) -> Entry:
        overview, name, mark = self.ui.overview, total.key, Part("  ")
        if self._report_by == "task":
            title = next((task.title for task in overview.tasks if task.id == total.id), "")
            name = f"#{total.key} {title}"
        elif self._report_by == "session" and (session := overview.sessions.get(str(total.id))):
            look = look_of(session)
            mark = Part(f"{look.glyph} ", look.style)
        return Entry(total, name, mark, share)


def _quota_line(window: QuotaInfo, windows: Sequence[QuotaInfo], width: int) -> Line:
    used, names = window.used_percent, max(len(account_name(w, windows)) for w in windows) + 2
    resets = f"  {'resets ' if width >= _ROOM_FOR_SHARES else '↻'}{clock(window.resets_at):<12}"
    left = [styled.column(account_name(window, windows), names)]
    left += [Part(f"{window_name(window):>3} ", styled.MUTED)]
    right = [Part(f"{used:>4.0f}%", fullness_style(used, styled.BOLD)), Part(resets, styled.MUTED)]
    room = min(max(width - styled.width_of([*left, *right]) - 1, 0), 60)
    return Line([*left, *gauge(used / 100, room, fullness_style(used, styled.PRIMARY)), *right])


def _cost(totals: Sequence[Total]) -> str:
    """The sum of some totals. A plus stands for what has no known price."""
    priced = sum(total.priced_usd for total in totals)
    if all(total.cost_usd is not None for total in totals):
        return dollars(priced)
    return f"{dollars(priced)}+" if priced else "no price"


def _paint(entry: Entry | None, width: int) -> Sequence[Line]:
    headings = _KINDS if width >= _ROOM_FOR_KINDS else ("tokens",)
    cells = _NUMBER_CELLS if width >= _ROOM_FOR_SHARES else 9
    if entry is None:
        return [
            Line(
                [], [Part("".join(h.rjust(cells) for h in (*headings, "cost")) + " ", styled.MUTED)]
            )
        ]
    total = entry.total
    kinds = (
        total.input_tokens,
        total.output_tokens,
        total.cache_read_tokens,
        total.cache_write_tokens,
    )
    numbers = kinds if width >= _ROOM_FOR_KINDS else (total.tokens,)
    right = [Part(short_number(number).rjust(cells), styled.MUTED) for number in numbers]
    right += [
        Part(f"{_cost([total]):>{cells}} ", styled.BOLD if total.priced_usd else styled.MUTED)
    ]
    room = width - styled.width_of(right) - 4
    if width < _ROOM_FOR_SHARES:
        return [Line([Part(" "), entry.mark, Part(entry.name)], right)]
    names = min(room // 2, _NAME_CELLS)
    bar = gauge(entry.share, room - names, styled.PRIMARY)[:1]
    return [Line([Part(" "), entry.mark, styled.column(entry.name, names), *bar], right)]
