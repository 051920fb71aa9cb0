"""The main screen's header, its footer, and the banner that may stand under the header."""

from collections import Counter
from collections.abc import Iterable

from thurbox.config.keys import ACTIONS
from thurbox.model import State
from thurbox.ops.state.attention import INTERRUPTED, Group
from thurbox.tui.look import styled
from thurbox.tui.look.hints import Hint, hint_line, hint_parts
from thurbox.tui.look.sessions import GROUP_LOOKS
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.look.usage import dollars, quota_summaries
from thurbox.tui.look.words import count, size
from thurbox.tui.ui import Ui
from thurbox.tui.views.base import VIEWS

_ROOM_FOR_QUIT = 36
_ROOM_FOR_ALL_KEYS = 110
_SCROLLBACK_KEYS = (
    Hint("", "move", "j k"),
    Hint("", "search", "/"),
    Hint("", "older, newer", "n N"),
    Hint("", "select", "v V"),
    Hint("", "copy", "y"),
    Hint("", "open link", "o"),
)


def header(ui: Ui, current: str, width: int) -> Line:
    """The views' tabs, the quota, and how many sessions each group has."""
    counts = Counter(session.group for session in ui.overview.sessions.values())
    counts[Group.NEEDS_YOU] += len(ui.overview.stuck_tasks())
    landing = sum(session.is_landing for session in ui.overview.sessions.values())
    room = width - styled.width_of(_group_counts(counts, landing, words=False))
    for names, labelled in ((VIEWS, True), (VIEWS, False), ([current], False)):
        if styled.width_of(tabs := _tabs(ui, names, current, labelled=labelled)) < room:
            break
    tally = _group_counts(counts, landing, words=True)
    for quota in quota_summaries(ui.overview.usage.windows) if ui.overview.usage.windows else ():
        for shown in (tally, _group_counts(counts, landing, words=False)):
            if styled.width_of([*tabs, *quota, *shown]) + 5 <= width:
                return Line(tabs, styled.joined([quota, shown], "   "))
    if styled.width_of([*tabs, *tally]) + 2 > width:
        tally = _group_counts(counts, landing, words=False)
    return Line(tabs, tally)


def _tabs(ui: Ui, names: Iterable[str], current: str, *, labelled: bool) -> list[Part]:
    tabs = [Part("thurbox  ", f"bold {styled.ACCENT}")]
    for name in names:
        action = f"view_{name}"
        background = " on $cursor" if name == current else ""
        words = f" {ACTIONS[action].label} " if labelled or name == current else " "
        tabs.append(Part(f" {ui.keymap.face(action)}", styled.KEY + background, action))
        tabs.append(Part(words, f"bold{background}" if background else styled.MUTED, action))
    return tabs


def _group_counts(counts: Counter[Group], landing: int, *, words: bool) -> list[Part]:
    parts = [[Part(f"⇥ {landing}" + " landing" * words, styled.SECONDARY, "merge_queue")]]
    parts *= bool(landing)
    for group, look in GROUP_LOOKS.items():
        if counts[group] and group != Group.UNUSED:
            word = look.word.lower().replace("needs", "needs" if counts[group] == 1 else "need")
            text = f"{look.glyph} {counts[group]}" + f" {word}" * words
            action = "next_waiting" if group == Group.NEEDS_YOU else "view_agents"
            parts.append([Part(text, look.style, action)])
    return styled.joined(parts, "  ")


def footer(ui: Ui, width: int) -> Line:
    """The keys that work now."""
    if (pane := ui.app.main.typing) and pane.browsing:
        return hint_line(ui.keymap, _SCROLLBACK_KEYS, [Hint("leave", "back", "q")], width)
    if pane:
        note, session = "Every other key goes to this pane.", ui.view.session
        if pane.shows_agent and session and session.state == State.EXITED:
            note = f"It has exited. From the list, {ui.keymap.face('restart')} restarts it."
        keys = hint_line(
            ui.keymap, [Hint("leave")] + [Hint("other_pane")] * bool(ui.app.main.split)
        )
        return Line([*keys.left, Part(f"   {note}", styled.MUTED)])
    pinned = [Hint("palette")] * (width >= _ROOM_FOR_ALL_KEYS) + [Hint("help")]
    pinned += [Hint("quit")] * (width >= _ROOM_FOR_QUIT)
    return hint_line(ui.keymap, ui.view.hints(), pinned, width)


def banner(ui: Ui) -> Line | None:
    """A warning that the operator should see to, if there is one."""
    overview = ui.overview
    if ui.config_errors:
        words = f"{ui.config_errors[0]} (the last good settings stay in force)"
        return Line([Part(words, styled.ERROR)])
    if overview.trash.crowding:
        words = f"The disk is nearly full, and the trash holds {size(overview.trash.bytes)}."
        return _banner_with_key(ui, words, Hint("purge"))
    if lost := overview.lost():
        words = f"{count(len(lost), 'session')} stopped when the machine or tmux did."
        return _banner_with_key(ui, words, Hint("restart_all"))
    if interrupted := [s for s in overview.sessions.values() if INTERRUPTED in s.attention]:
        words = f"The work of {count(len(interrupted), 'session')} was interrupted."
        return _banner_with_key(ui, words, Hint("go_on"))
    if held := overview.held_commands:
        words = f"Held back: {count(held, 'command')} of a deleted or stopped session."
        return _banner_with_key(ui, words, Hint("requests"))
    if (stuck := overview.stuck_tasks()) and ui.app.main.view_name not in ("inbox", "tasks"):
        more = f" (+{len(stuck) - 1} more)" * (len(stuck) > 1)
        words = f"Task {stuck[0].id} needs you{more}: {stuck[0].error}."
        return _banner_with_key(ui, words, Hint("view_inbox"))
    if 0 < (budget := ui.core.config.settings.daily_budget_usd) <= overview.usage.cost_today:
        words = (
            f"Today has reached the daily budget of {dollars(budget)}. Only your own prompts go."
        )
        return _banner_with_key(ui, words, Hint("view_usage"))
    return None


def _banner_with_key(ui: Ui, words: str, hint: Hint) -> Line:
    return Line([Part(words, styled.WARNING)], hint_parts(ui.keymap, hint))
