"""The bytes that a program gets for a key: the terminal's own, wherever it can read those."""

import re

from textual import events

from thurbox.tui.textual_internals import sequence_of_key

ESC = "\x1b"
NEW_LINE = "\x1b\r"  # Every agent takes it for one, and a shell shows no debris for it.

SHIFT, ALT, CTRL = 1, 2, 4
_LOCKS = 64 | 128

_KITTY = re.compile(r"\x1b\[(\d{1,7})(?::(\d{0,7}))?(?::(\d{1,7}))?(?:;(\d{0,3})[\d:;]*)?u")
_XTERM = re.compile(r"\x1b\[27;(\d{1,3});(\d{1,7})~")
_FUNCTION = re.compile(r"\x1b\[(\d+);(\d{1,3})([~A-HPQS])")
_CURSOR = re.compile(r"\x1b[\[O]([ABCDHF])")
_PRIVATE_USE = range(0xE000, 0xF900)

_KEYPAD = dict(enumerate("0123456789./*-+\r=,", 57399))
_KEYPAD_MOVES = dict(enumerate(["1D", "1C", "1A", "1B", "5~", "6~", "1H", "1F", "2~", "3~"], 57417))
# What the terminal that tmux describes to programs sends, where others differ.
_RESPELLED = {
    "\x1b[H": "\x1b[1~",
    "\x1bOH": "\x1b[1~",
    "\x1b[7~": "\x1b[1~",
    "\x1b[F": "\x1b[4~",
    "\x1bOF": "\x1b[4~",
    "\x1b[8~": "\x1b[4~",
    "\x1b[P": "\x1bOP",
    "\x1b[Q": "\x1bOQ",
    "\x1b[S": "\x1bOS",
    **{f"\x1b[{number}~": f"\x1bO{letter}" for number, letter in enumerate("PQRS", 11)},
}
_CONTROLS = {
    **{chr(code): chr(code & 0x1F) for code in (*range(0x40, 0x60), *range(0x61, 0x7F))},
    **dict(zip(" 2345678/-?\x7f", "\0\0\x1b\x1c\x1d\x1e\x1f\x7f\x1f\x1f\x7f\b", strict=True)),
}


class RawKey(events.Key):
    """A key with the bytes it came as. Its name alone cannot tell Alt+Enter from Enter."""

    def __init__(self, key: str, character: str | None, sequence: str) -> None:
        super().__init__(key, character)
        self.sequence = sequence


RawKey.handler_name = events.Key.handler_name


def extended_key(sequence: str) -> tuple[int, int] | None:
    """The code and modifiers of a key in kitty's encoding or xterm's."""
    if match := _XTERM.fullmatch(sequence):
        code, modifiers = int(match[2]), max(int(match[1]) - 1, 0)
    elif match := _KITTY.fullmatch(sequence):
        code, modifiers = int(match[1]), max(int(match[4] or 1) - 1, 0) & ~_LOCKS
        if modifiers & CTRL and code > 0x7F and match[3]:
            code = int(match[3])  # Ctrl+C is the same key in every alphabet.
        elif modifiers & SHIFT and match[2]:
            code = int(match[2])
    else:
        return None
    return (code if code < 0xD800 or 0xE000 <= code < 0x110000 else 0xE000), modifiers


def classic(sequence: str) -> str:
    """The key as a terminal with no keyboard extensions sends it; empty if that has none."""
    if key := extended_key(sequence):
        sequence = _classic_key(*key)
    if match := _FUNCTION.fullmatch(sequence):
        number, final = match[1], match[3]
        if modifiers := max(int(match[2]) - 1, 0) & ~_LOCKS:
            return f"\x1b[{number};{modifiers + 1}{final}"
        return f"\x1b[{number if final == '~' else ''}{final}"
    return sequence


def _classic_key(code: int, modifiers: int) -> str:
    if move := _KEYPAD_MOVES.get(code):
        return f"\x1b[{move[0]};{modifiers + 1}{move[1]}"
    text = _KEYPAD.get(code, "" if code in _PRIVATE_USE else chr(code))
    if not text or modifiers & ~(SHIFT | ALT | CTRL):
        return ""
    if text == "\r" and modifiers:
        return NEW_LINE
    if modifiers & SHIFT:
        text = "\x1b[Z" if text == "\t" else text.upper()
    if modifiers & CTRL:
        text = _CONTROLS.get(text, text)
    return ESC + text if modifiers & ALT else text


def for_program(sequence: str, *, application_cursor_keys: bool) -> bytes:
    """The bytes to send a program for a key, as the terminal that tmux describes would."""
    if len(sequence) == 1:
        return sequence.encode()
    sequence = classic(sequence)
    sequence = _RESPELLED.get(sequence, sequence)
    if match := _CURSOR.fullmatch(sequence):
        sequence = f"\x1b{'O' if application_cursor_keys else '['}{match[1]}"
    return sequence.encode()


def sequence_of(event: events.Key) -> str:
    """The bytes of a key. One from another driver, such as a test's, is looked up by name."""
    if isinstance(event, RawKey):
        return event.sequence
    return event.character or sequence_of_key(event.key)
