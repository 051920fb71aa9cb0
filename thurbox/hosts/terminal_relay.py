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
def replacing_pastes(replace: Replace) -> Iterator[None]:
    """Make the standard streams a pseudo-terminal that mirrors the real one. Main thread only."""
    outer, inner = os.openpty()
    stop_reading, stop = os.pipe()
    keyboard, screen, _ = real = [os.dup(stream) for stream in range(3)]
    modes = termios.tcgetattr(keyboard)

    def follow_size(*_: object) -> None:
        if (size := termios.tcgetwinsize(keyboard)) != termios.tcgetwinsize(inner):
            termios.tcsetwinsize(inner, size)
            os.killpg(0, signal.SIGWINCH)  # The program may have looked too early.

    tty.setraw(inner)  # Keys that come before the program is ready must not be echoed or changed.
    termios.tcsetwinsize(inner, termios.tcgetwinsize(keyboard))
    on_resize = signal.signal(signal.SIGWINCH, follow_size)
    tty.setraw(keyboard, termios.TCSANOW)
    # Each thread closes what it is given, since one that is copying an image is not waited for.
    keys = (os.dup(keyboard), os.dup(outer), stop_reading, replace)
    threading.Thread(target=_pass_input, args=keys, daemon=True).start()
    output = threading.Thread(target=_pass_output, args=[outer, os.dup(screen)], daemon=True)
    output.start()
    for stream in range(3):
        os.dup2(inner, stream)
    try:
        yield
    finally:
        signal.signal(signal.SIGWINCH, on_resize)
        for stream, descriptor in enumerate(real):
            os.dup2(descriptor, stream)
        _close(stop, inner, *real)
        output.join(1)  # An ssh that serves several clients may keep the other end open.
        with suppress(termios.error):  # The terminal is gone.
            termios.tcsetattr(0, termios.TCSANOW, modes)


def _pass_output(outer: int, screen: int) -> None:
    with suppress(OSError):  # The program's end reads as an error on Linux.
        while data := os.read(outer, 1 << 16):
            _write(screen, data)
    _close(outer, screen)


def _pass_input(keyboard: int, outer: int, stop: int, replace: Replace) -> None:
    def read(seconds: float | None = None) -> bytes:
        ready = select.select([keyboard, stop], [], [], seconds)[0]
        return os.read(keyboard, 1 << 16) if ready == [keyboard] else b""

    with suppress(OSError):
        while data := read():
            while data.rfind(_BEGIN) > data.rfind(_END) and len(data) < _LONGEST_HELD:
                if not (rest := read(_REST_OF_PASTE_SECONDS)):
                    break
                data += rest
            for piece in _replaced(data, replace):
                _write(outer, piece)
    _close(keyboard, outer, stop)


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


def _close(*descriptors: int) -> None:
    for descriptor in descriptors:
        os.close(descriptor)
