"""Every key and every state's sign."""

from itertools import groupby

from thurbox.config.keys import ACTIONS, key_face
from thurbox.tui.dialogs.reader import Reader
from thurbox.tui.look import styled
from thurbox.tui.look.sessions import BADGE_LEGEND, LEGEND
from thurbox.tui.look.styled import Part
from thurbox.tui.ui import Ui

_ROOM_FOR_NAMES = 100
_KEYS_WIDTH = 17
_WORDS_WIDTH = 2 + max(len(action.description) for action in ACTIONS.values())


class Help(Reader):
    DEFAULT_CSS = """
    Help #frame { width: 106; }
    Help VerticalScroll Static { text-wrap: nowrap; text-overflow: ellipsis; }
    """

    def __init__(self, ui: Ui) -> None:
        kept = (*ui.keymap.keys["leave"], *ui.keymap.keys["next_pane"])
        leave = ", ".join(map(key_face, kept))
        parts = [Part(f"{ui.keymap.face('open')} types into a pane; ")]
        parts.append(Part(f"it gets every key except {leave}"))
        others = ", ".join(map(key_face, ui.keymap.keys["other_pane"]))
        parts.append(Part(".\n" + f"In a split, {others} go to the next pane.\n" * bool(others)))
        parts.append(Part(f"{ui.keymap.face('palette')} opens the palette, "))
        parts.append(Part("which finds any of these by name.\n"))
        has_room = ui.app.size.width >= _ROOM_FOR_NAMES
        names = "use its grey name" if has_room else "set it"
        parts.append(Part(f"To change a key, {names} under [keys] in settings.toml.\n"))
        for topic, actions in groupby(ACTIONS.values(), lambda action: action.topic):
            parts.append(Part(f"\n{topic}\n", f"bold {styled.ACCENT}"))
            for action in actions:
                keys = " ".join(map(key_face, ui.keymap.keys[action.id]))
                parts += [
                    styled.column(
                        keys or "palette", _KEYS_WIDTH, styled.KEY if keys else styled.MUTED
                    ),
                    styled.column(action.description, _WORDS_WIDTH)
                    if has_room
                    else Part(action.description),
                    Part(f"{action.id * has_room}\n", styled.MUTED),
                ]
        parts.append(Part("\nSigns", f"bold {styled.ACCENT}"))
        for look, meaning in (*LEGEND, *BADGE_LEGEND):
            sign = styled.column(f"{look.glyph} {look.word}", _KEYS_WIDTH, look.style)
            parts += [Part("\n"), sign, Part(meaning)]
        super().__init__(ui, "Keys", styled.content(parts))

    def do_help(self) -> None:
        self.close()
