"""What OpenCode, Gemini CLI and Copilot CLI keep over a sleep, read from their captured screens."""

from pathlib import Path

from thurbox.agents.copilot import resting as copilot
from thurbox.agents.gemini import choices as gemini
from thurbox.agents.opencode import resting as opencode
from thurbox.agents.screen import Screen
from thurbox.agents.shapes import Rest


def screen(name, old="", new=""):
    text = Screen((Path(__file__).parents[1] / f"screens/{name}.ansi").read_text()).text
    assert old in text
    return Screen(text.replace(old, new))


def test_gemini_cli_is_read_by_its_labels_and_never_comes_back_with_more_access():
    on_a_branch = screen("gemini/idle-done-100", "main      ", "gemini-2.0")
    assert gemini.shown(on_a_branch) == {"mode": "default", "model": "gemini-2.5-flash"}
    auto = screen("gemini/idle-done-100", "gemini-2.5-flash", " Auto (Gemini 3)")
    assert gemini.shown(auto)["model"] == "auto-gemini-3"
    assert gemini.shown(screen("gemini/idle-done-50")) == {"mode": "default"}
    assert gemini.applied({"mode": "plan"}, ["-y", "-d"]) == ["-d", "--approval-mode=plan"]
    for args in ([], ["--approval-mode", "auto_edit"]):
        assert gemini.applied({"mode": "yolo"}, args) == args


def test_opencode_sleeps_only_with_a_model_and_permissions_that_come_back():
    prompted = {"agent": "build", "model": "mock/mock", "label": "mock mock"}

    def lost(old="", new="", given=None, access=None):
        shown = screen("opencode/idle-done-100", old, new)
        return opencode.what_would_be_lost(shown, prompted, Rest(given or {}, access, 0))

    assert lost() is None
    assert "last prompt" in lost("· mock mock", "· other mock")
    assert "permissions" in lost("┃  Build", "┃  Build auto")
    assert "permissions" in lost(given={"agent": "thurbox"}, access="ask")
    asking = opencode.shown(screen("opencode/idle-wide-170"), prompted)
    assert opencode.applied(asking, ["--auto", "-m", "a/b"]) == [
        "--agent=build",
        "--model=mock/mock",
    ]


def test_copilot_cli_loses_the_flags_that_were_overruled_and_keeps_what_has_not_ended():
    events = [
        ("session.model_change", {"newModel": "other"}),
        ("session.permissions_changed", {"allowAllPermissions": False}),
        ("subagent.started", {"toolCallId": "1"}),
        ("session.schedule_created", {"id": 1}),
    ]
    args = ["--model", "mock", "--plan", "--allow-all"]
    assert copilot.applied(copilot.left(events), args) == ["--plan"]
    idle = screen("copilot/idle-done-100")
    for why, ending in (
        ("background work", ("subagent.failed", {"toolCallId": "1"})),
        ("timer", ("session.schedule_cancelled", {"id": 1})),
    ):
        assert why in copilot.what_would_be_lost(idle, events)
        events.append(ending)
    assert copilot.what_would_be_lost(idle, events) is None
