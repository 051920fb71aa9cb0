"""The keys with which an attached terminal leaves, as tmux bindings."""

from collections.abc import Sequence

from thurbox.config.keys import key_face
from thurbox.tmux.server import Command, Tmux

_MODIFIERS = {"ctrl": "C-", "alt": "M-", "shift": "S-"}
_NAMES = {"backspace": "BSpace", "delete": "DC", "insert": "IC"}
_NAMES |= {"pageup": "PPage", "pagedown": "NPage"}
# tmux knows these only by what a terminal without a keyboard protocol sends for them.
_ALSO = {"S-Tab": "BTab", "C-/": "C-_", **{f"F{n + 12}": f"S-F{n}" for n in range(1, 13)}}
_TABLES = {"root": "detach-client", "copy-mode-vi": "copy-mode -q ; detach-client"}


def binding_commands(tmux: Tmux, keys: Sequence[str]) -> list[Command]:
    """The commands that make these keys, spelt as in settings.toml, the only ones that leave."""
    (before,) = tmux.ask([["show-options", "-gv", "@leave_keys"]])
    names = [_tmux_name(key) for key in keys]
    commands: list[Command] = []
    for table, leave in _TABLES.items():
        commands += [("unbind-key", "-q", "-T", table, old) for old in (before or "").split()]
        commands += [("bind-key", "-T", table, name, leave) for name in names]
    hint = " or ".join(map(key_face, keys)).replace("#", "##")
    return [
        *commands,
        ("set-option", "-g", "@leave_keys", " ".join(names)),
        ("set-option", "-g", "@leave_hint", hint),
    ]


def _tmux_name(key: str) -> str:
    modifiers, name = "", key
    while (modifier := name.partition("+")[0]) in _MODIFIERS:
        modifiers, name = modifiers + _MODIFIERS[modifier], name.removeprefix(f"{modifier}+")
    name = name if len(name) == 1 else _NAMES.get(name, name.capitalize())
    return _ALSO.get(modifiers + name) or modifiers + _ALSO.get(name, name)
