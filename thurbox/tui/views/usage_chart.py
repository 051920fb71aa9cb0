"""A bar for each day's cost, drawn in eighths of a cell."""

from collections.abc import Sequence
from datetime import date

from thurbox.tui.look import styled
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.look.usage import dollars
from thurbox.tui.look.words import short_number

_EIGHTHS = " ▁▂▃▄▅▆▇█"
_AXIS = 8
_DAYS_WANTED = 30
_LABEL_CELLS = 8


def chart(
    days: Sequence[tuple[date, float]], width: int, height: int, budget: float, *, tokens: bool
) -> list[Line]:
    """As many of the last days as fit, over a line of dates. In dollars, or else `tokens`."""
    step = max((width - _AXIS) // _DAYS_WANTED, 2)
    days = days[-max((width - _AXIS) // step, 1) :]
    rows, highest = max(height - 1, 1), max(amount for _, amount in days)
    # A budget far above every day would only flatten them.
    budget = budget if not tokens and budget <= 4 * highest else 0
    top = max(highest, budget) or 1
    budget_row = min(int(budget / top * rows), rows - 1) if budget else None
    lines = []
    for row in reversed(range(rows)):
        mark = Part(" " * _AXIS)
        if row == budget_row:
            mark = Part(f"{dollars(budget):>{_AXIS - 1}} ", styled.WARNING)
        elif row == rows - 1 and highest:
            words = short_number(round(top)) if tokens else dollars(top)
            mark = Part(f"{words:>{_AXIS - 1}} ", styled.MUTED)
        blank = Part("┄" if row == budget_row else " ", styled.FAINT)
        parts = [mark]
        for day, amount in days:
            eighths = max(round(amount / top * rows * 8), amount > 0) - row * 8
            style = styled.ACCENT if day == days[-1][0] else styled.PRIMARY
            bar = Part(_EIGHTHS[min(max(eighths, 0), 8)], style)
            if budget and amount >= budget:
                bar = bar._replace(style=styled.WARNING)
            elif eighths <= 0:
                bar = blank if row else Part("▁", styled.FAINT)
            bar = blank if bar.text == " " else bar
            parts += [blank, bar._replace(text=bar.text * (step - 1))]
        lines.append(Line(parts))
    return [*lines, _dates([day for day, _ in days], step)]


def _dates(days: Sequence[date], step: int) -> Line:
    """A date under every few bars, each ending where its bar does."""
    every = 7 if 7 * step >= _LABEL_CELLS else 14
    text = ""
    for index in range((len(days) - 1) % every, len(days), every):
        words = "today" if index == len(days) - 1 else f"{days[index]:%b} {days[index].day}"
        text += words.rjust(_AXIS + (index + 1) * step - len(text))
    return Line([Part(text, styled.MUTED)])
