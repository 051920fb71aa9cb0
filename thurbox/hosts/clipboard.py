"""The program that uses this machine's clipboard: `copy` takes text in, `image` gives a PNG out.

It is a process of its own because the libraries run tools that may hang, or write to the terminal.
"""

import sys
import time

_READ_BACK_PAUSES = (0, 0.02, 0.1, 0.3)


def copy(text: str) -> bool:
    """Put text on the clipboard, and say whether it is there."""
    import pyperclip

    pyperclip.copy(text)
    # The library ignores a tool that fails, and some tools take the text only after returning.
    for pause in _READ_BACK_PAUSES:
        time.sleep(pause)
        if pyperclip.paste().splitlines() == text.splitlines():
            return True
    return False


def write_image() -> bool:
    """Write the clipboard's image to standard output, and say whether it has one."""
    from PIL import Image, ImageGrab

    image = ImageGrab.grabclipboard()
    if not isinstance(image, Image.Image):
        return False
    image.save(sys.stdout.buffer, "PNG")
    return True


if __name__ == "__main__":
    worked = copy(sys.stdin.buffer.read().decode()) if sys.argv[1] == "copy" else write_image()
    sys.exit(not worked)
