"""A message names verbs in the CLI, and the operator's own keys in the dashboard."""

import ast
import re
from pathlib import Path

import click

from tests.support.cli_reference import verbs
from tests.support.operator import dashboard
from thurbox.cli.main import cli
from thurbox.config.keys import Keymap
from thurbox.ops.state.attention import set_attention
from thurbox.tui.look.advice import CHOICES, in_keys

SOURCE = Path(__file__).parents[2] / "thurbox"
# What these say goes to an agent, or to a script that has no dashboard.
NOT_FOR_THE_DASHBOARD = ("cli/", "mcp/", "ops/policy.py", "ops/remote/", "ops/review/report.py")
NOT_FOR_THE_DASHBOARD += ("ops/mailbox.py",)
# A shell is the only place for these.
ONLY_IN_A_SHELL = ("vm-image download", "containerfile ", "host accept")
# Only a script can get these wrong: a form has no such field, or offers only what is right.
SCRIPTS_OPTIONS = {
    "ops/actions/hosts.py": {"--repo-path"},
    "ops/actions/prompts.py": {"--timeout", "--wait"},
    "ops/prompts/answers.py": {"--text"},
    "ops/prompts/schedules.py": {"--at", "--in", "--cron"},
    "ops/review/from_pull_request.py": {"--repo-path", "--pr", "--trust-fork"},
    "ops/sessions/boxes/box_requests.py": {"--share-login", "--host", *CHOICES},
    "ops/sessions/drafting.py": {"--pr", "--trust-fork", "--model", "--agent-arg", "--checkout"},
    "ops/sessions/sharing.py": {"--checkout", "--host"},
    "ops/tasks/attempts.py": {"--attempt", "--agent", "--model", "--checkout"},
    "ops/tasks/checking.py": {"--check"},
    "ops/tasks/lifecycle.py": {"--session"},
}


def sentences(*, front_end=None):
    """The source's strings of several words, each with its file. A placeholder reads as X."""
    for path in sorted(SOURCE.rglob("*.py")):
        name = str(path.relative_to(SOURCE))
        if name.startswith("tui/") != (front_end == "tui"):
            continue
        todo = [ast.parse(path.read_text())]
        for node in todo:
            if isinstance(node, ast.JoinedStr):
                text = "".join(p.value if isinstance(p, ast.Constant) else "X" for p in node.values)
            else:
                text = node.value if isinstance(node, ast.Constant) else None
                is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
                if not (is_docstring or isinstance(node, ast.arg)):  # An argument's is for MCP.
                    todo += ast.iter_child_nodes(node)
            if isinstance(text, str) and " " in text:
                yield name, text


def test_each_message_from_below_suits_both_front_ends():
    known = list(verbs(cli, click.Context(cli, info_name="")))
    names = "|".join(context.command_path.strip() for _, context in known)
    options = {flag for verb, _ in known for option in verb.params for flag in option.opts}
    reworded, wrong = 0, []
    for name, text in sentences():
        if name.startswith(("ops/", "cli/")) and re.search(
            r"\b[Pp]ress (?!X|Enter)\S{1,2}\b|Ctrl\+[A-Z]|palette|\b[A-WYZ] in the dashboard", text
        ):
            wrong.append((name, "names a key", text))
        if name.startswith(NOT_FOR_THE_DASHBOARD):
            continue
        shown = in_keys(Keymap({}), text)
        reworded += shown != text
        left = re.findall(rf"`(?:thurbox-cli )?((?:{names})\b[^`]*)`", shown)
        if any(" " in verb and not verb.startswith(ONLY_IN_A_SHELL) for verb in left):
            wrong.append((name, "names a verb that has no row in SAME_JOB", text))
        prose = re.sub(r"`[^-`][^`]*`", "", shown)
        if name.startswith("ops/") and re.search(r"\b(the|a|is|or|and|with)\b", prose):
            named = {*re.findall(r"--[a-z-]+", prose)} & options
            if named - SCRIPTS_OPTIONS.get(name, set()):
                wrong.append((name, "names an option that has no row in SAME_JOB", text))
    assert wrong == []
    assert reworded > 50


def test_the_dashboard_itself_names_no_verb_and_no_key_that_can_be_changed():
    verb_or_key = r"`(session|review|task|prompt|project) |\b[Pp]ress [^X\s](?!\w)"
    assert [found for found in sentences(front_end="tui") if re.search(verb_or_key, found[1])] == []


def test_a_verb_becomes_the_key_that_the_operator_chose():
    keymap = Keymap({"trust": "ctrl+y", "fix": []})
    for message, shown in {
        "it is not trusted; run `project trust`": "it is not trusted; press Ctrl+Y",
        "no task 7; see `task list`": "no task 7; see Tasks (4)",
        "`session restore` brings it back": "Ctrl+U brings it back",
        "pick it with `--include`": "pick it with the I key on the file in Review",
        "use `review fix`": (
            'choose "Send the agent its conflict, failed checks or review" in the palette'
        ),
        "run `git worktree prune`, or set `editor`": "run `git worktree prune`, or set `editor`",
    }.items():
        assert in_keys(keymap, message) == shown
    assert f"Press {keymap.way_to('fix')}." == 'Press Ctrl+P and type "fix".'


async def test_advice_on_screen_follows_the_settings(fleet):
    session = fleet.start("api")
    set_attention(session.id, "test", "it is stuck; use `review fix`")
    async with dashboard(fleet.core, (160, 32)) as you:
        await you.sees("it is stuck; press F")
        fleet.world.configure("settings.toml", '[keys]\nfix = "f7"')
        await you.sees("it is stuck; press F7")
        assert "review fix" not in you.screen
