"""Textual's terminal driver, changed for the embedded pane.

Keys keep their bytes. Reading and writing happen on the event loop, which spares each key two
changes of thread, and an idle dashboard a poll.
"""

import asyncio
import codecs
import os
import signal
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache

from textual import events, messages
from textual.message import Message

from thurbox.tui.raw_keys import ALT, CTRL, RawKey, classic, extended_key
from thurbox.tui.sequences import ESC, PASTE_BEGIN, Splitter
from thurbox.tui.textual_internals import OpenDriver, SequenceParser

# Of kitty's protocol, only unambiguous and alternate keys: text then stays text, as input methods
# need. The second is xterm's way to tell Shift+Enter from Enter, which tmux also knows.
_KEYBOARD_ON, _KEYBOARD_OFF = "\x1b[=5;1u\x1b[>4;1m", "\x1b[>4m"
_CAN_SYNCHRONIZE = ("\x1b[?2026;1$y", "\x1b[?2026;2$y")
_REPORTS = ("\x1b[?", "\x1b[>", "\x1b[M", "\x1b]", "\x1bP")


class TerminalDriver(OpenDriver):
    """Reads and writes the terminal on the event loop, and makes a `RawKey` of each key."""

    take_key: Callable[[events.Key], None] | None = None  # The app's handler, once it is ready.
    _splitter: Splitter | None = None  # None while another program has the terminal.
    _waiting: asyncio.TimerHandle | None = None

    @property
    def has_terminal(self) -> bool:
        return self._splitter is not None

    def start_application_mode(self) -> None:
        if self.has_terminal:
            return  # Textual calls this on SIGCONT, even if it never stopped.
        super().start_application_mode()  # type: ignore[no-untyped-call]
        if self.has_started:
            # Ctrl+Z is undo. Typed as the terminal changes hands, it would stop this process.
            signal.signal(signal.SIGTSTP, signal.SIG_IGN)
            self.write(_KEYBOARD_ON)
            self._splitter = Splitter()
            self._parser = SequenceParser()
            self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
            self.loop.add_reader(self.fileno, self._read)

    def disable_input(self) -> None:
        if self._splitter:
            self._splitter = None
            self.loop.remove_reader(self.fileno)
            self.write(_KEYBOARD_OFF)
        super().disable_input()

    def run_input_thread(self) -> None:
        """Do nothing: `_read` takes the input, on the event loop."""

    def write(self, data: str) -> None:
        assert self.output
        with suppress(OSError):  # The terminal is gone, which `_read` acts on.
            self.output.write(data)
            self.output.flush()

    def send_message(self, message: Message) -> None:
        # A key skips the app's queue, unless it would pass something there, such as a click.
        if self.take_key and isinstance(message, RawKey) and not self.app.message_queue_size:
            self.take_key(message)
        else:
            self.app.post_message(message)

    def _read(self) -> None:
        assert self._splitter
        try:
            data = os.read(self.fileno, 1 << 16)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if data:
            self._deliver(self._splitter.feed(self._decoder.decode(data)))
        else:
            self.loop.remove_reader(self.fileno)
            self.app.exit()

    def _deliver(self, sequences: Iterable[str]) -> None:
        """Send the app these sequences, and set a timer for one that is still unfinished."""
        if self._waiting:
            self._waiting.cancel()
            self._waiting = None
        for sequence in sequences:
            if message := interpret(sequence, self._parser):
                self.process_message(message)
        if self._splitter and (seconds_to_wait := self._splitter.seconds_to_wait):
            self._waiting = self.loop.call_later(
                seconds_to_wait, self._deliver, self._splitter.flush()
            )


def interpret(sequence: str, parser: SequenceParser) -> Message | None:
    """The event that one input sequence means. None for a report that nobody asked for."""
    if sequence.startswith(PASTE_BEGIN):
        return events.Paste(sequence.removeprefix(PASTE_BEGIN).replace("\0", ""))
    if sequence.startswith("\x1b[<"):
        return parser.parse_mouse_code(sequence)
    if sequence in ("\x1b[I", "\x1b[O"):
        return events.AppFocus() if sequence == "\x1b[I" else events.AppBlur()
    if sequence in _CAN_SYNCHRONIZE:
        return messages.TerminalSupportsSynchronizedOutput()
    if len(sequence) > 2 and sequence.startswith(_REPORTS):
        return None
    return RawKey(*_name(sequence, parser), sequence)


@lru_cache(maxsize=512)
def _name(sequence: str, parser: SequenceParser) -> tuple[str, str | None]:
    """Textual's name for a key, and the character that it types."""
    if len(sequence) == 1 and sequence.isalnum():
        return sequence, sequence
    plain = classic(sequence)
    code, modifiers = extended_key(sequence) or (0, 0)
    if modifiers & (ALT | CTRL) or (modifiers and code == ord("\r")):
        # Classic bytes would lose a modifier, as in Ctrl+Enter.
        plain = f"\x1b[{code};{modifiers + 1}u"
    elif plain in ("\x1b\r", "\x1b\t", "\x1b "):
        plain = f"\x1b[{ord(plain[1])};3u"
    with suppress(ValueError):
        if key := parser.parse_key(plain):
            return key.key, key.character if key.key != "<ignore>" else None
    if len(plain) == 2 and plain[0] == ESC:
        return f"alt+{_name(plain[1], parser)[0]}", None
    return "unknown", None
