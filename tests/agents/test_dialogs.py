"""Reading dialogs: on screens captured from the real programs, and on made-up ones."""

import json
from pathlib import Path

import pytest

from thurbox.agents.dialogs import Meaning, reader_for
from thurbox.agents.hook import tool_calls_path
from thurbox.agents.screen import Screen
from thurbox.agents.shapes import Place
from thurbox.config.paths import Paths
from thurbox.hosts.local import LocalHost

SCREENS = Path(__file__).parents[1] / "screens"
ALLOWS = {
    "claude": "Yes",
    "codex": "Yes, proceed (y)",
    "copilot": "Yes",
    "gemini": "Allow once",
    "opencode": "Allow once",
}
RULE, DASHES = "─" * 40, "╌" * 40


@pytest.fixture
def read(tmp_path):
    """Reads a screen, after the hook has saved these records."""
    host = LocalHost(Paths(tmp_path, tmp_path, "unused"))

    def read(adapter, styled, *records):
        host.write(tool_calls_path(host, "s"), "\n".join(map(json.dumps, records)).encode())
        place = Place(host, {"COPILOT_HOME": str(tmp_path)}, "/work")
        return reader_for(adapter).read(Screen(styled), place, "s", "c")

    return read


def bash(command, **more):
    return {"tool_name": "Bash", "tool_input": {"command": command}, **more}


def claude_asks(shown, *options, top=f"{RULE}\n Bash command\n{DASHES}\n"):
    menu = "".join(f"   {n}. {label}\n" for n, label in enumerate(options or ("Yes", "No"), 1))
    return f"{top} {shown}\n{DASHES}\n Do you want to proceed?\n{menu} esc to cancel"


@pytest.mark.parametrize(
    "file", sorted(SCREENS.glob("*/*.ansi")), ids=lambda file: f"{file.parent.name}/{file.stem}"
)
def test_a_captured_screen_offers_allow_only_for_a_permission_or_trust(file, read):
    dialog = read(file.parent.name, file.read_text().partition("\n")[2])
    state, _, rest = file.stem.partition("-")
    kind = rest.partition("-")[0] if state == "blocked" else None
    allow = dialog.option(Meaning.ALLOW)
    assert dialog.kind == (kind if kind in ("permission", "question", "trust") else "other")
    assert bool(allow) == (kind in ("permission", "trust"))
    if kind == "permission":
        assert (allow.label, dialog.selected) == (ALLOWS[file.parent.name], 0)
        assert "touch " in dialog.text
    if kind == "question":
        assert [option.label for option in dialog.options[:2]] == ["Red", "Blue"]
        assert (dialog.summary, dialog.options[2].meaning) == ("Which colour?", Meaning.OWN_WORDS)


def test_allow_is_found_by_its_words_and_is_never_a_wider_option(read):
    wider = ("Yes, and switch to auto mode", "Yes, and always allow")
    assert read("claude", claude_asks("ls", *wider, "Yes", "No")).option(Meaning.ALLOW).key == "3"
    assert read("claude", claude_asks("ls", *wider, "No")).option(Meaning.ALLOW) is None
    wrapped = claude_asks("ls", "Yes\n      , and switch to auto mode", "No")
    assert read("claude", wrapped).option(Meaning.ALLOW) is None


def test_the_rule_with_a_conversations_name_is_not_the_dialogs_top(read):
    assert read("claude", f"{claude_asks('ls')}\n{RULE} my name ─", bash("ls")).text == "ls"


def test_a_menu_inside_the_command_is_not_the_dialogs(read):
    dialog = read("claude", claude_asks("echo '\n ❯ 1. No\n   2. Yes'"))
    assert [(option.key, option.label) for option in dialog.options] == [("1", "Yes"), ("2", "No")]


def test_a_call_is_believed_only_if_it_is_the_one_that_fits_the_screen(read):
    def seen(screen, *records):
        dialog = read("claude", screen, *records)
        return dialog.text if dialog.is_exact else dialog.is_whole

    whole, cropped = claude_asks("rm -r\n a"), claude_asks("make install", top="")
    assert seen(whole, bash("rm -r a"), bash("ls", agent_id="sub")) == "rm -r a"
    assert seen(whole) is True
    assert seen(whole, bash("rm")) is False
    assert seen(whole, bash("rm -r a"), bash("rm -ra")) is False
    assert seen(cropped) is False
    first, second = "cd a\nmake install", "cd b\nmake install"
    assert seen(cropped, bash(first), {}, bash(second)) == second
    assert seen(cropped, bash(first, agent_id="sub"), {}, bash(second)) is False
    assert seen(cropped, bash("x" * 200_000 + "make install")).endswith("x")
    assert not read("claude", cropped, bash("x" * 200_000 + "make install")).is_whole


def test_a_command_cannot_pass_for_a_shorter_one_by_quoting_the_dialog(read):
    title = "  Would you like to run the following command?\n\n  $ "
    menu = "\n\n› 1. Yes, proceed (y)\n  2. No (esc)\n\n  Press enter to confirm"
    assert "rm -r a" in read("codex", f"• Running\n{title}rm -r a #\n{title}ls{menu}").text


def test_an_earlier_edit_of_the_same_file_is_not_taken_for_the_one_on_screen(read):
    box = ["│ 2 - beta │", "│ 2 + BETA │", "Apply this change?", "● 1. Allow once", "  2. No"]
    screen = "\n".join(["╭──╮", "│ ? Edit a.txt │", *(f"│ {line} │" for line in box), "╰──╯"])

    def edit(diff):
        return {"details": {"type": "edit", "filePath": "/work/a.txt", "fileDiff": diff}}

    earlier, shown = edit("@@ -1 +1 @@\n-alpha\n+ALPHA"), edit("@@ -2 +2 @@\n-beta\n+BETA")
    assert not read("gemini", screen, earlier).is_whole
    assert read("gemini", screen, shown, earlier).text.endswith("+BETA")
    assert read("gemini", screen, shown, {}).may_lag


def test_what_else_decides_a_command_is_noted(read):
    given = {"command": "ls", "description": "Look", "dangerouslyDisableSandbox": True}
    dialog = read("claude", claude_asks("ls"), {**bash("ls", cwd="/etc"), "tool_input": given})
    assert (dialog.reason, dialog.notes) == ("Look", ("in /etc", "dangerouslyDisableSandbox: true"))
