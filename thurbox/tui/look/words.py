"""Numbers, times and paths as people say them."""

import time
from pathlib import Path


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def short_number(number: int) -> str:
    for limit, unit in ((10**9, "G"), (10**6, "M"), (10**3, "k")):
        if number >= limit:
            return f"{number / limit:.{int(number < 10 * limit)}f}{unit}"
    return str(number)


def span(milliseconds: float) -> str:
    for limit, unit in ((86_400_000, "d"), (3_600_000, "h"), (60_000, "m")):
        if milliseconds >= limit:
            return f"{int(milliseconds // limit)}{unit}"
    return "<1m"


def since(moment: int) -> str:
    return span(time.time() * 1000 - moment)


def ago(moment: int) -> str:
    elapsed = since(moment)
    return "just now" if elapsed == "<1m" else f"{elapsed} ago"


def clock(moment: int) -> str:
    """A moment as a time of day, which stays true without being repainted."""
    local = time.localtime(moment / 1000)
    return time.strftime("%H:%M" if local[:3] == time.localtime()[:3] else "%b %d %H:%M", local)


def short_path(path: str) -> str:
    home = str(Path.home())
    return "~" + path[len(home) :] if f"{path}/".startswith(f"{home}/") else path


def sentence(text: str) -> str:
    """The text with a capital first letter."""
    return text[:1].upper() + text[1:]


def size(amount: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if amount < 1024:
            return f"{amount:.{int(amount < 10 and unit != 'B')}f} {unit}"
        amount /= 1024
    return f"{amount:.1f} TiB"
