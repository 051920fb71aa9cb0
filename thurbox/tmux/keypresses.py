"""Pressing keys by name."""

import re
from collections.abc import Sequence

from thurbox.errors import ThurboxError
from thurbox.tmux.server import Command, Tmux
from thurbox.tmux.windows import target

_NAMES = (
    "Enter|Escape|Tab|BTab|Space|BSpace|Up|Down|Left|Right|Home|End|IC|DC|Insert|Delete"
    "|PageUp|PageDown|PgUp|PgDn|PPage|NPage|F[1-9]|F1[0-2]"
)
_NAMED_KEY = re.compile(rf"([CMS]-)*({_NAMES})|([CM]-)+[!-~]")
# tmux 3.3a types the word "S-Enter", and has no "Esc" or "Backspace".
_AS_BYTES = {"S-Enter": "\x1b[13;2u", "Esc": "\x1b", "Backspace": "\x7f", "S-Tab": "\x1b[Z"}
_BYTES_A_COMMAND = 256


def send_keys(tmux: Tmux, key: str, keys: Sequence[str]) -> None:
    where = ["-t", target(key)]
    commands: list[Command] = [["copy-mode", "-q", *where]]
    for name in keys:
        if name not in _AS_BYTES and _NAMED_KEY.fullmatch(name):
            commands.append(["send-keys", *where, name])
            continue
        data = _AS_BYTES.get(name, name).encode(errors="surrogateescape")
        for start in range(0, len(data), _BYTES_A_COMMAND):
            chunk = data[start : start + _BYTES_A_COMMAND]
            commands.append(["send-keys", "-H", *where, *chunk.hex(" ").split()])
    if None in tmux.ask(commands):
        raise ThurboxError(tmux.host.located("tmux did not take the keys; is the session running?"))
