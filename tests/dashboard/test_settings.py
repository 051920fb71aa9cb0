"""Keys, themes, and the settings file."""

import re
from pathlib import Path

import pytest
from rich.color import Color, ColorSystem

from tests.support.key_reference import DOC, with_current_keys
from tests.support.operator import dashboard
from thurbox.config.atomic import replace_file
from thurbox.config.keys import ACTIONS, THEMES, Keymap
from thurbox.ops.sessions.screens import Screens
from thurbox.tui.app import Dashboard


def test_the_promised_keys_are_the_defaults():
    promised = {
        "down": "j down", "up": "k up", "open": "enter", "attach": "a", "next_waiting": ".",
        "new": "n ctrl+n", "prompt": "p", "delete": "d ctrl+d ctrl+c", "undo": "u ctrl+z",
        "deleted": "ctrl+u", "edit": "e ctrl+e", "editor": "o ctrl+o", "restart": "r ctrl+r",
        "fork": "f", "shell": "t ctrl+t", "filter": "/", "view_sessions": "1", "view_agents": "2",
        "view_tasks": "4", "palette": "ctrl+p", "help": "? f1", "details": "i f2",
        "quit": "q ctrl+q", "leave": "ctrl+\\ f12",
    }  # fmt: skip
    wanted = {key: action for action, keys in promised.items() for key in keys.split()}
    assert wanted.items() <= Keymap({}).actions.items()
    assert len(Keymap({}).actions) == sum(len(action.keys) for action in ACTIONS.values())


def test_the_manual_lists_the_keys_as_they_are():
    text = DOC.read_text(encoding="utf-8")
    assert text == with_current_keys(text), "run `python -m tests.support.key_reference`"


@pytest.mark.parametrize(
    ("written", "keys"),
    [("Ctrl+X, F5", ("ctrl+x", "f5")), (",", (",",)), ("shift+y", ("Y",)), ([], ()), ("", ())],
)
def test_keys_may_be_written_in_any_usual_way(written, keys):
    assert Keymap({"stop": written}).keys["stop"] == keys


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('\ntheme = "pink"', "settings.toml:2: theme: no theme named 'pink'"),
        ('[keys]\nquit = "x"\ndelte = "D"', ":3: keys.delte: no such action; did you mean delete?"),
        ('[keys]\n\nquit = "hyper+q"', ":3: keys.quit: 'hyper+q' is not a key"),
        ('[keys]\nquit = "x"\nstop = "x"', ":3: keys.stop: x is already given to quit"),
        ('[keys]\nleave = "q"', ":2: keys.leave: leave needs a key that you never type"),
    ],
)
def test_a_mistake_names_its_line(core, text, complaint):
    Path(core.config.folder, "settings.toml").write_text(text)
    (mistake,) = core.config.reload()
    assert complaint in str(mistake)


async def test_saved_keys_apply_at_once_and_a_mistake_keeps_the_last_good(fleet):
    path = fleet.world.config_dir / "settings.toml"
    session = fleet.start("one")
    async with dashboard(fleet.core) as you:
        replace_file(
            path, b'admin = false\ntheme = "nord"\n[keys]\nprompt = "n"\nleave = "ctrl+g"\n'
        )
        await you.sees("n prompt", "Ctrl+N new")
        await you.press("enter", "f12", "ctrl+g")
        assert (you.app.theme, you.is_typing) == ("nord", False)
        await you.until(lambda: fleet.input(session) == b"\x1b[24~")
        replace_file(path, b"trash_days = 'many'\n")
        await you.sees("settings.toml:1: trash_days", "n prompt")
        replace_file(path, b"admin = false")
        await you.sees("n new")
        await you.press()
        assert not you.app._notifications


async def test_a_theme_is_previewed_and_only_a_chosen_one_is_saved(core):
    async with dashboard(core) as you:
        # This comes with the first reading of the settings, which would end a preview.
        await you.sees("No agent is installed")
        assert set(THEMES) <= you.app.available_themes.keys()
        await you.command("theme")
        await you.press("down")
        assert you.app.theme == "thurbox-light"
        await you.press("escape")
        assert you.app.theme == "thurbox-dark"
        await you.command("theme")
        await you.press(*"latte", "enter")
    assert 'theme = "catppuccin-latte"' in (core.config.folder / "settings.toml").read_text()


async def test_choosing_a_theme_does_not_cost_a_new_settings_file_its_examples(fleet):
    async with dashboard(fleet.core, admin=True) as you:
        await you.command("theme")
        await you.press(*"nord", "enter")
    path = fleet.world.config_dir / "settings.toml"
    path.write_text(re.sub(r"(?m)^# (?=\w+ = )", "", path.read_text()))
    assert fleet.core.config.reload() == []
    settings = fleet.core.config.settings
    assert (settings.theme, settings.notifications.bell) == ("nord", False)


@pytest.mark.parametrize("theme", ["thurbox-dark", "thurbox-light"])
def test_with_256_colours_greys_stay_grey_and_a_diff_red_and_green(core, monkeypatch, theme):
    monkeypatch.delenv("COLORTERM")
    core.config.set_setting("theme", theme)
    variables = Dashboard(core, Screens(core)).get_css_variables()

    def strongest(name):
        shown = Color.parse(variables[name]).downgrade(ColorSystem.EIGHT_BIT).get_truecolor()
        return "".join(c for c, level in zip("rgb", shown, strict=True) if level == max(shown))

    assert {strongest(name) for name in ("background", "surface", "panel", "cursor")} == {"rgb"}
    assert (strongest("error-line"), strongest("success-line")) == ("r", "g")
