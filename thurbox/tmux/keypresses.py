"""Pressing keys by name."""

import re
from collections.abc import Sequence

from thurbox.errors import ThurboxError, UsageError
from thurbox.tmux.server import Command, Tmux
from thurbox.tmux.windows import target

_NAMES = (
    "Enter|Escape|Tab|BTab|Space|BSpace|Up|Down|Left|Right|Home|End|IC|DC|Insert|Delete"
    "|PageUp|PageDown|PgUp|PgDn|PPage|NPage|F[1-9]|F1[0-2]"
)
_NAMED_KEY = re.compile(rf"([CMS]-)*({_NAMES})|([CM]-)+[!-~]")
# tmux 3.3a types the word "S-Enter", and has no "Esc" or "Backspace".
_AS_BYTES = {"S-Enter": "\x1b[13;2u", "Esc": "\x1b", "Backspace": "\x7f", "S-Tab": "\x1b[Z"}
_MODIFIERS = {"ctrl": "C-", "alt": "M-", "shift": "S-"}
_BYTES_A_COMMAND = 256


def _as_tmux_spells_it(name: str) -> str:
    """Turn a name such as ctrl+c or Shift+Tab, as the manual writes them, into tmux's."""
    if not (spelt := re.fullmatch(r"((?:(?:ctrl|alt|shift)\+)+)(.+)", name, re.IGNORECASE)):
        return name
    modifiers = "".join(_MODIFIERS[word] for word in spelt[1].lower().split("+")[:-1])
    known = {each.lower(): each for each in _NAMES.split("|")}
    key = modifiers + known.get(spelt[2].lower(), spelt[2].lower())
    if key not in _AS_BYTES and not _NAMED_KEY.fullmatch(key):
        raise UsageError(f"{name!r} is no key that can be pressed; try its tmux name, such as C-F5")
    return key


def send_keys(tmux: Tmux, key: str, keys: Sequence[str]) -> None:
    """Press each named key in a window, and type whatever is no key's name."""
    where = ["-t", target(key)]
    commands: list[Command] = [["copy-mode", "-q", *where]]
    for name in map(_as_tmux_spells_it, keys):
        if name not in _AS_BYTES and _NAMED_KEY.fullmatch(name):
            commands.append(["send-keys", *where, name])
            continue
        data = _AS_BYTES.get(name, name).encode(errors="surrogateescape")
        for start in range(0, len(data), _BYTES_A_COMMAND):
            chunk = data[start : start + _BYTES_A_COMMAND]
            commands.append(["send-keys", "-H", *where, *chunk.hex(" ").split()])
    if None in tmux.ask(commands):
        raise ThurboxError(tmux.host.located("tmux did not take the keys; is the session running?"))
