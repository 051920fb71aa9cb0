"""Report the mouse to a program that asked for it."""

from textual import events

from thurbox.tmux.frames import Mouse

_WHEEL = {
    events.MouseScrollUp: 64,
    events.MouseScrollDown: 65,
    events.MouseScrollLeft: 66,
    events.MouseScrollRight: 67,
}
_NO_BUTTON, _MOTION = 3, 32
_LAST_CLASSIC_CELL = 222


def report(event: events.MouseEvent, x: int, y: int, wanted: Mouse) -> bytes:
    """Encode a mouse event for a program. Empty if it did not ask for that kind."""
    button = _WHEEL.get(type(event), event.button - 1 if event.button else _NO_BUTTON)
    released = isinstance(event, events.MouseUp)
    if isinstance(event, events.MouseMove):
        if not (wanted.drags if event.button else wanted.moves):
            return b""
        button += _MOTION
    modifiers = 4 * event.shift + 8 * event.meta + 16 * event.ctrl
    if wanted.sgr:
        return f"\x1b[<{button + modifiers};{x + 1};{y + 1}{'m' if released else 'M'}".encode()
    cell = (33 + min(value, _LAST_CLASSIC_CELL) for value in (x, y))
    return b"\x1b[M" + bytes([32 + (_NO_BUTTON if released else button) + modifiers, *cell])
