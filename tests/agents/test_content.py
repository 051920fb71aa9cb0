"""What a tile shows of the real CLIs' screens."""

from pathlib import Path

import pytest

from thurbox.agents.content import content_rows
from thurbox.agents.screen import Screen

SCREENS = Path(__file__).parents[1] / "screens"


def shown(name, room):
    lines = Screen((SCREENS / f"{name}.ansi").read_text()).text.split("\n")
    return [lines[row] for row in content_rows(lines, room, has_dialog="blocked" in name)]


@pytest.mark.parametrize(
    ("name", "last_words"),
    [
        ("claude/idle-failed", "API Error"),
        ("claude/working-streaming", "tick"),
        ("claude/draft-two-lines", "API Error"),
        ("codex/idle-failed", "mock error 400"),
        ("codex/working-streaming", "tick"),
        ("codex/working-shaded", "tick"),
        *((f"copilot/idle-done-{width}", "Mock reply.") for width in (50, 100)),
        *((f"copilot/working-themed-{width}", "SLOW") for width in (50, 100)),
        *((f"gemini/working-{width}", "esc to cancel") for width in (50, 100)),
        *((f"opencode/idle-done-{width}", "Build · mock · ") for width in (50, 100)),
    ],
)
def test_the_input_box_and_its_hints_are_left_out(name, last_words):
    assert last_words in shown(name, 4)[-1]


@pytest.mark.parametrize(
    "path",
    sorted(SCREENS.glob("*/blocked-permission*")),
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_a_command_goes_before_its_options(path):
    name = f"{path.parent.name}/{path.stem}"
    assert any("touch " in line for line in shown(name, 3))
    assert not any("1. " in line or "Allow once" in line for line in shown(name, 3))
    assert any("1. " in line or "Allow once" in line for line in shown(name, 20))
    assert "esc to cancel" not in shown(name, 20)[-1].lower()


def test_a_screen_without_a_box_keeps_its_end():
    lines = ["one", "─" * 40, "two", "─" * 40, "three", "", ""]
    assert content_rows(lines, 2, has_dialog=False) == [2, 4]
