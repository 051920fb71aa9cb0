"""What a read-only Claude Code or Codex may still do."""

import json
import subprocess
from pathlib import Path

import pytest

from thurbox.agents.claude.read_only import guard_script

RULES = ["Bash(npm test:*)", "mcp__docs", "mcp__tracker__get_*"]
GUARD = guard_script(RULES, ["thurbox-cli task list"]).decode()


def passes(tool, script=GUARD, **given):
    payload = {"tool_name": tool, "tool_input": given}
    call = json.dumps(payload, separators=(",", ":"), ensure_ascii=False)
    done = subprocess.run(["sh", "-c", script], input=call.encode(), capture_output=True)
    assert done.returncode in (0, 2), done.stderr  # Any other code would let the tool run.
    return done.returncode == 0


def test_commands_that_read_or_send_mail_pass():
    reading = [
        "git diff HEAD~1 -- 'a b' | head -n 20",
        'cd src && grep -rn "é; x > y" .',
        "thurbox-cli message send --to a --kind result --body 'use git log --output > x\nok'",
        "npm test -- -k one",
        "ls missing 2>&1",
        "find . -name '*.py' -not -path './.git/*' -executable",
        "git grep -n TODO -- src",
        "thurbox-cli task list --all",
    ]
    assert [command for command in reading if not passes("Bash", command=command)] == []


def test_no_other_command_passes():
    writing = [
        *("cat a >b", "ls; rm a", "ls\nrm a", "echo $(rm a)", 'echo "`rm a`"', "ls & rm a", "lsof"),
        *("git commit -am x", "git diff --output=a", "ls | git log '--output' a", "rg --pre rm a"),
        *("git diff --out''put=a", "git grep -nOrm a", "git grep --open=rm a", "npm install"),
        *("find -delete", "find . -exec rm a ';'", "find . '-fprint' a", "find . -okdir rm ';'"),
        *("thurbox-cli session create", "thurbox-cli task listen"),
    ]
    decoy = '","command":"ls"}'
    for tool in ("Bash", "Monitor"):
        assert [line for line in writing if passes(tool, description=decoy, command=line)] == []


def test_only_listed_tools_and_those_of_the_role_pass():
    allowed = ["Read", "Grep", "WebSearch", "Agent", "mcp__docs__search", "mcp__tracker__get_issue"]
    refused = ["EnterWorktree", "CronCreate", "Workflow", "SendMessage", "PowerShell", "Write"]
    refused += ["ToolOfTomorrow", "ReadAndWrite", "mcp__docs2__write", "mcp__tracker__close", ""]
    assert [tool for tool in allowed if not passes(tool)] == []
    assert [tool for tool in refused if passes(tool, tool_name="Read", command="ls")] == []
    assert not passes("Agent", isolation="worktree")


def test_a_read_only_launch_guards_every_tool_and_allows_thurboxs_reading_verbs(claude):
    session = claude.ready(access="read-only")
    folder = Path(claude.world.data_dir, "sessions", session.id)
    hooks = json.loads((folder / "chosen/.claude-plugin/plugin.json").read_text())["hooks"]
    assert [group.get("matcher") for group in hooks["PreToolUse"]] == [None]
    command = hooks["PreToolUse"][0]["hooks"][0]["command"]
    assert passes("Bash", command, command="thurbox-cli review show coder")
    assert not passes("Bash", command, command="thurbox-cli review discard coder")
    assert not passes("EnterWorktree", command)
    assert not passes("", hooks["WorktreeCreate"][0]["hooks"][0]["command"])
    allowed = json.loads((folder / "settings.json").read_text())["permissions"]["allow"]
    assert "Bash(thurbox-cli review show:*)" in allowed


@pytest.mark.parametrize("cli", ["codex"], indirect=True)
def test_only_a_read_only_codex_lets_the_reading_verbs_out_of_the_sandbox(cli):
    rules = cli.world.home / ".codex/rules/thurbox-reading.rules"
    rules.parent.mkdir(parents=True)
    cli.start(access="edit")
    assert not rules.exists()
    cli.start(access="read-only")
    assert '["thurbox-cli", "session", "list"]' in rules.read_text()
    assert '"create"' not in rules.read_text()
    cli.world.cli("integrations", "uninstall", "codex")
    assert list(rules.parent.iterdir()) == []
