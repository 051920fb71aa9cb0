"""Standing between this terminal and a program that is given it, to change what is pasted."""

import os
import re
import select
import signal
import termios
import threading
import tty
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

# Gets a paste's text, or no text for Ctrl+V. It yields what to paste instead, or nothing.
Replace = Callable[[str], Iterable[str]]

_BEGIN, _END = b"\x1b[200~", b"\x1b[201~"
_PASTE_OR_CTRL_V = re.compile(
    rb"\x1b\[200~(?P<text>.*?)(?:(?P<end>\x1b\[201~)|\Z)|\x16|\x1b\[(?:118;5u|27;5;118~)", re.DOTALL
)
_LONGEST_HELD = 1 << 15
_REST_OF_PASTE_SECONDS = 0.5


@contextmanager
def replacing_pastes(replace: Replace) -> Iterator[int]:
    """Yield a pseudo-terminal to run a program on, which mirrors this one. For the main thread."""
    outer, inner = os.openpty()
    stop_reading, stop = os.pipe()
    modes = termios.tcgetattr(0)

    def follow_size(*_: object) -> None:
        if (size := termios.tcgetwinsize(0)) != termios.tcgetwinsize(inner):
            termios.tcsetwinsize(inner, size)
            os.killpg(0, signal.SIGWINCH)  # The program may have looked too early.

    termios.tcsetattr(inner, termios.TCSANOW, modes)
    termios.tcsetwinsize(inner, termios.tcgetwinsize(0))
    on_resize = signal.signal(signal.SIGWINCH, follow_size)
    tty.setraw(0, termios.TCSANOW)
    # Each thread closes what it was given, since one that is copying an image is not waited for.
    keys = (os.dup(outer), stop_reading, replace)
    threading.Thread(target=_pass_input, args=keys, daemon=True).start()
    output = threading.Thread(target=_pass_output, args=[outer], daemon=True)
    output.start()
    try:
        yield inner
    finally:
        signal.signal(signal.SIGWINCH, on_resize)
        os.close(stop)
        os.close(inner)
        output.join(1)  # An ssh that serves several clients may keep the other end open.
        with suppress(termios.error):  # The terminal is gone.
            termios.tcsetattr(0, termios.TCSANOW, modes)


def _pass_output(outer: int) -> None:
    with suppress(OSError):  # The program's end reads as an error on Linux.
        while data := os.read(outer, 1 << 16):
            _write(1, data)
    os.close(outer)


def _pass_input(outer: int, stop: int, replace: Replace) -> None:
    def read(seconds: float | None = None) -> bytes:
        ready = select.select([0, stop], [], [], seconds)[0]
        return os.read(0, 1 << 16) if ready == [0] else b""

    with suppress(OSError):
        while data := read():
            while data.rfind(_BEGIN) > data.rfind(_END) and len(data) < _LONGEST_HELD:
                if not (rest := read(_REST_OF_PASTE_SECONDS)):
                    break
                data += rest
            for piece in _replaced(data, replace):
                _write(outer, piece)
    os.close(outer)
    os.close(stop)


def _replaced(data: bytes, replace: Replace) -> Iterator[bytes]:
    start = 0
    for found in _PASTE_OR_CTRL_V.finditer(data):
        if found["text"] is not None and not found["end"]:
            break
        yield data[start : found.start()]
        start = found.start()
        for text in replace(os.fsdecode(found["text"] or b"")):
            start = found.end()
            yield _BEGIN + os.fsencode(text) + _END
    yield data[start:]


def _write(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]
