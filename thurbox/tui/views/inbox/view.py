"""The Inbox view: all that waits for the operator, one card at a time, over its agent's screen."""

import time
from collections.abc import Callable, Coroutine
from functools import partial, partialmethod
from typing import Any

from textual.app import ComposeResult
from textual.widget import Widget

from thurbox.agents.dialogs import Kind
from thurbox.config.keys import ACTIONS
from thurbox.ops.actions import prompts, questions, requests
from thurbox.ops.prompts.answers import ALLOW, DENY
from thurbox.ops.refs import find_session
from thurbox.ops.state.attention import Group
from thurbox.ops.state.inbox import Asked, Item, Requested, Stuck, Trouble, waiting_items
from thurbox.ops.state.overview import SessionInfo, TaskInfo
from thurbox.tui.commands import task as task_commands
from thurbox.tui.commands.view import show_task
from thurbox.tui.dialogs.confirm import confirm
from thurbox.tui.dialogs.form import Form
from thurbox.tui.dialogs.paragraphs import Paragraphs
from thurbox.tui.look import styled
from thurbox.tui.look.hints import Hint, press_to
from thurbox.tui.look.sessions import agent_and_host, headline, no_window_text
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.look.themes import stylesheet
from thurbox.tui.pane.terminal import TerminalPane, TerminalTile
from thurbox.tui.ui import Ui, Unavailable
from thurbox.tui.views.base import View
from thurbox.tui.views.inbox import painting
from thurbox.tui.views.inbox.cards import Card, Deck
from thurbox.tui.views.inbox.painting import Choice
from thurbox.tui.views.inbox.panel import CardPanel
from thurbox.tui.widgets.frames import EmptyState, label
from thurbox.tui.widgets.rows import ListMoves, Row, RowList

# Nobody reads a card faster, so a key that comes sooner was meant for the one before.
READ_AFTER_SECONDS = 0.25
_ROOM_FOR_LIST = 90
_NARROWEST_LIST, _WIDEST_LIST = 32, 56
_ROOM_FOR_TILE = 8
_FRAME_ROWS, _FRAME_COLUMNS = 2, 4
_ALWAYS_TAKEN = ("y", "n", "N")  # One key too many must not open the form for a new session.


class CardList(RowList[Card], can_focus=True, inherit_bindings=False):
    pass


class InboxView(ListMoves, View):
    DEFAULT_CSS = stylesheet(__file__)
    rows: CardList

    def __init__(self, ui: Ui) -> None:
        super().__init__(ui)
        self.rows = CardList(painting.paint_row, self._moved).add_class("panel")
        self.panel = CardPanel()
        self._tile = TerminalTile(ui.app.screens, classes="panel")
        self._pane = TerminalPane(ui.app.screens, classes="panel")
        self._empty = EmptyState(classes="panel")
        self._deck = Deck()
        self._shown: Card | None = None
        self._page_for: tuple[Card, int] | None = None
        self._page = painting.Page()
        self._loaded_serial = -1
        self._is_loading = self._is_entering = False
        self._is_seen_to = False  # The operator has dealt with this card, so it may just go.
        self._typed_at: float | None = None
        self._refused_at = 0.0

    def compose(self) -> ComposeResult:
        yield self.rows
        yield Widget(self.panel, self._tile, self._pane, self._empty, id="desk")

    @property
    def card(self) -> Card | None:
        return self.rows.current

    @property
    def session(self) -> SessionInfo | None:
        return self.ui.overview.sessions.get(self.card.first.session_id) if self.card else None

    @property
    def selected_task(self) -> TaskInfo | None:
        subject = self.card and self.card.subject
        return subject.task if isinstance(subject, Stuck) else None

    @property
    def pane(self) -> TerminalPane:
        return self._pane

    @property
    def default_focus(self) -> Widget:
        return self.rows

    def redraw(self) -> None:
        if self._loaded_serial < 0:  # The first frame has its cards, and can select one.
            self.ui.app.clear_notifications()  # They would cover the card.
            self._loaded_serial = self.ui.overview.serial
            self._deck.update(waiting_items(self.ui.overview))
        elif not self._is_loading and self._loaded_serial != self.ui.overview.serial:
            self._is_loading = True
            self.run_worker(self._load())
        self._show_cards()

    def pause(self) -> None:
        self._tile.clear()
        self._pane.clear()
        self._deck.hold(None)
        self.panel.forget_drawing()
        self._shown, self._loaded_serial = None, -1

    def select(self, session_id: str) -> bool:
        cards = [self.card, *(row.value for row in self.rows.rows)]
        for card in filter(None, cards):
            if any(item.session_id == session_id for item in card.items):
                return self.rows.select(card.first)
        return False

    def select_task(self, task_id: int) -> bool:
        for card in (row.value for row in self.rows.rows):
            if isinstance(card.subject, Stuck) and card.subject.task.id == task_id:
                return self.rows.select(card.first)
        return False

    def tells_of(self, session_id: str) -> bool:
        return True  # Any toast would cover the card.

    def hints(self) -> list[Hint]:
        if self.card is None:
            return [Hint("back", "clear filter")] * bool(self.ui.filter) + [Hint("view_sessions")]
        words = {"allow": "allow", "deny": "deny", "say_why": "say why"}
        words |= {"start_task": "start", "edit_task": "edit", "remove_task": "remove"}
        if isinstance(asked := self.card.subject, Asked) and asked.dialog.kind == Kind.QUESTION:
            words = {}
        hints = [
            Hint(choice.action, words.get(choice.action, ""), choice.key)
            for choice in self._choices()
            if choice.action in words or isinstance(asked, Trouble)
        ]
        hints += [Hint("open", "pane")] * bool(self.session)
        return hints + [Hint("down", "next")] * (len(self.rows.rows) > 1)

    def press(self, key: str, typed_at: float) -> bool:
        action = self.ui.keymap.actions.get(key, "")
        if action and ACTIONS[action].topic == "Move":
            return False
        choice = next((choice for choice in self._choices() if choice.key == key), None)
        is_gone = self.card and self.card.is_gone
        if key == "space":
            self.do_read_on()
        elif choice:
            self._typed_at, self._is_seen_to = typed_at, choice.action in ACTIONS
            self.ui.perform(choice.action, key)
            self._typed_at = None
        elif is_gone and key in (*_ALWAYS_TAKEN, *painting.LETTERS):
            self._move_on()
            self.ui.flash("It had gone, so nothing was pressed.")
        elif key in _ALWAYS_TAKEN:
            self.ui.flash("That is no answer to this card." if self.card else "Nothing waits.")
        else:
            return False
        return True

    def on_resize(self) -> None:
        self._show_card()

    def do_read_on(self) -> None:
        self.panel.read_on()

    def do_page_down(self) -> None:
        self.panel.turn_page(1)

    def do_page_up(self) -> None:
        self.panel.turn_page(-1)

    def do_open(self) -> None:
        if self.session:
            self._is_entering = self._is_seen_to = True
            self._show_card()
            self._is_entering = False
            self.ui.app.main.enter()
        elif task := self.selected_task:
            self.ui.run(show_task(self.ui, task, "tasks"))

    def do_allow(self) -> None:
        self._send(self._card_as_read(whole=True), ALLOW)

    def do_deny(self) -> None:
        self._send(self._card_as_read(whole=False), DENY)

    def do_say_why(self) -> None:
        self.ui.run(self._say_why(self._card_as_read(whole=False)))

    def _do_option(self, letter: str) -> None:
        card = self._card_as_read(whole=True)
        choice = next(choice for choice in self._choices() if choice.key == letter)
        if isinstance(card.subject, Asked) and card.subject.dialog.kind == Kind.QUESTION:
            self._send(card, str(choice.number))
        else:
            self.ui.run(self._take_wider_option(card, choice))

    do_option_a = partialmethod(_do_option, "a")
    do_option_b = partialmethod(_do_option, "b")
    do_option_c = partialmethod(_do_option, "c")
    do_option_d = partialmethod(_do_option, "d")
    do_option_e = partialmethod(_do_option, "e")
    do_option_f = partialmethod(_do_option, "f")

    async def do_go_on(self) -> None:
        """Tell only this session to go on."""
        session, card = self.ui.session, self._card_as_read(whole=False)
        await self._carry_out(
            card, lambda: prompts.continue_session(self.ui.core, find_session(session.id))
        )

    def _do_to_task(self, command: Callable[[Ui, TaskInfo], Coroutine[Any, Any, None]]) -> None:
        if isinstance(stuck := self._card_as_read(whole=False).subject, Stuck):
            self._is_seen_to = True
            self.ui.run(command(self.ui, stuck.task))

    do_start_task = partialmethod(_do_to_task, task_commands.run)
    do_edit_task = partialmethod(_do_to_task, task_commands.edit)
    do_remove_task = partialmethod(_do_to_task, task_commands.remove)

    def _choices(self) -> list[Choice]:
        return painting.choices_of(self.card, self.ui.keymap) if self.card else []

    def _card_as_read(self, *, whole: bool) -> Card:
        """The card that the operator is answering, if they can have read it when they typed."""
        typed_at, drawn_at = self._typed_at or time.monotonic(), self.panel.drawn_at
        if self.card is None or self.card.is_gone:
            raise Unavailable("it has gone, so nothing was pressed")
        # A key that is held down stays too soon.
        if drawn_at is None or typed_at < max(drawn_at, self._refused_at) + READ_AFTER_SECONDS:
            self._refused_at = typed_at
            raise Unavailable("that key came too soon for this card")
        if whole and not self.panel.text_was_seen:
            raise Unavailable("read to its end first, with Space")
        return self.card

    def _send(self, card: Card, answer: str) -> None:
        self.ui.run(self._carry_out(card, self._answering(card, answer)))

    def _answering(self, card: Card, answer: str, text: str = "") -> Callable[[], object]:
        """The op that answers those of a card's items that still wait."""
        core, subject = self.ui.core, card.subject
        if isinstance(subject, Requested):
            if answer == ALLOW:
                return partial(requests.approve_request, core, subject.id)
            return partial(requests.deny_request, core, subject.id, text)
        items = self._deck.still_waiting(card) or card.items
        ids = [item.subject.id for item in items if isinstance(item.subject, Asked)]
        batches = [[id] for id in ids] if answer.isdigit() else [ids]
        return lambda: [questions.answer_questions(core, each, answer, text) for each in batches]

    async def _carry_out(self, card: Card, op: Callable[[], object]) -> None:
        """Go on to the next card at once. If the op fails, whatever still waits comes back."""
        was_last = self._deck.cards[-1:] == [card]
        self._deck.put_aside(card)
        self._show_cards()
        if was_last:  # The oldest comes next, not the one above.
            self.rows.jump(-1)
        try:
            await self.ui.change(op)
        except Exception as error:
            self.ui.app.toast(self.ui.explain(error), painting.name_of(card), "error")
        finally:
            self._deck.update(await self._read_items())
            self._deck.take_back(card)
            self._show_cards()

    async def _take_wider_option(self, card: Card, choice: Choice) -> None:
        outcome = f"{choice.label}\n\nThis may hold for more than this once."
        if await confirm(self.ui, f"Answer {painting.name_of(card)} so?", outcome, "answer"):
            await self._carry_out(card, self._answering(card, str(choice.number)))

    async def _say_why(self, card: Card) -> None:
        words = Paragraphs("", "", "It goes to the agent")

        def prepare() -> Callable[[], str]:
            text = words.value
            return lambda: text

        form = Form(self.ui, f"Tell {painting.name_of(card)}", "send", [words], prepare)
        form.quote([card.subject.summary])
        if (text := await self.ui.ask(form)) is not None:
            self.ui.cancelled_text = text  # If the dialog has gone, the next form offers it again.
            await self._carry_out(card, self._answering(card, DENY, text))

    async def _read_items(self) -> list[Item]:
        overview = self.ui.overview
        return await self.ui.read(lambda: waiting_items(overview))

    async def _load(self) -> None:
        try:
            while self.display and self._loaded_serial != self.ui.overview.serial:
                self._loaded_serial = self.ui.overview.serial
                self._deck.update(await self._read_items())
                self._show_cards()
        except Exception as error:
            self.ui.report(error)
        finally:
            self._is_loading = False

    def _move_on(self) -> None:
        self._deck.hold(None)
        self._show_cards()

    def _moved(self) -> None:
        self._deck.hold(self.card)
        self._show_cards()

    def _show_cards(self) -> None:
        if not self.display:
            return
        cards = self._deck.cards
        if self._is_seen_to and not self.ui.app.main.typing and any(c.is_gone for c in cards):
            self._deck.hold(None)
            cards = self._deck.cards
        rows = [Row(card.first, card, 2) for card in cards if self._passes_filter(card)]
        self.rows.show(rows, [Line(), Line([Part(" Nothing waits.", styled.MUTED)])])
        self._deck.hold(self.card)
        status = [Part(f"/{self.ui.filter}", styled.ACCENT)] * bool(self.ui.filter)
        label(self.rows, [Part("Inbox")], status)
        self._show_card()
        self.ui.app.main.cursor_moved()

    def _passes_filter(self, card: Card) -> bool:
        """Whether all of its sessions do, so that no answer goes to one that is filtered out."""
        sessions = (self.ui.overview.sessions.get(item.session_id) for item in card.items)
        return all(self.ui.listed(session) for session in sessions if session)

    def _show_card(self) -> None:
        card, session, (width, height) = self.card, self.session, self.size
        is_typing = self._is_entering or self.ui.app.main.typing is not None
        list_width = min(max(width * 3 // 10, _NARROWEST_LIST), _WIDEST_LIST)
        list_width *= width >= _ROOM_FOR_LIST
        # Without room it is still there, so that it can have the focus.
        self.rows.styles.width = list_width
        self.rows.set_class(bool(list_width), "panel")
        self._empty.display = card is None
        self.panel.display = card is not None and not is_typing
        spare = 0
        if card is None:
            heading = "No match" if self.ui.filter else "Nothing waits for you"
            self._empty.show(heading, self._what_next())
            self._shown = None
        elif width:
            spare = self._fill_panel(card, width - list_width - _FRAME_COLUMNS, height)
        # The tile leaves the agent's window as it is. A resize would redraw the dialog.
        for pane, is_wanted in ((self._tile, spare > 0 and not is_typing), (self._pane, is_typing)):
            pane.display = is_wanted and session is not None
            if session and is_wanted:
                pane.show(session.host, session.id, no_window_text(session, self.ui.keymap))
                label(pane, headline(session))
            else:
                pane.clear()

    def _what_next(self) -> list[Part]:
        done = (s for s in self.ui.overview.sessions.values() if s.group == Group.DONE)
        if any(session.added or session.removed for session in done):
            return press_to(self.ui.keymap, "view_review", "review the finished work")
        return press_to(self.ui.keymap, "view_agents", "watch the agents")

    def _fill_panel(self, card: Card, width: int, height: int) -> int:
        """Show a card. Returns the rows that it leaves for its agent's screen."""
        if self._page_for != (card, width):
            self._page_for, self._page = (
                (card, width),
                painting.page_of(card, self.ui.keymap, width),
            )
        spare = height - len(self._page.lines) - _FRAME_ROWS
        spare *= spare >= _ROOM_FOR_TILE and self.session is not None
        is_new = self._shown is None or self._shown.items != card.items
        self._shown, self._is_seen_to = card, self._is_seen_to and not is_new
        self.panel.styles.height = height - spare
        self.panel.show_page(self._page, height - spare - _FRAME_ROWS, is_new=is_new)
        look, cards = painting.look_of(card), [row.value for row in self.rows.rows]
        name = [
            Part(f"{look.glyph} ", look.style),
            Part(painting.name_of(card), "bold $foreground"),
        ]
        place = [Part(f"{cards.index(card) + 1} of {len(cards)}")]
        title = styled.joined([name, [Part(look.word, look.style)]])
        label(self.panel, title, styled.joined([self._whereabouts(card), place]))
        return spare

    def _whereabouts(self, card: Card) -> list[Part]:
        if not (session := self.session):
            return []
        branch = session.branch if len(card.items) == 1 else None
        words = (
            self.ui.overview.projects[session.project_id].name,
            branch,
            agent_and_host(session),
        )
        return [Part(" · ".join(filter(None, words)))]
