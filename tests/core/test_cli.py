import json
import shlex
import subprocess
import sys

import click
import pytest

from tests.support.measured import settled
from thurbox.cli.main import cli, exit_code_of
from thurbox.ops.sessions.projects import list_projects
from thurbox.store.prompts import Prompt
from thurbox.store.sessions import Session
from thurbox.tmux.windows import list_windows

SESSION_KEYS = """id name title agent state error exit_code backend_type agent_session_id cwd
    repo_path workspace parent_session_id display_order project role access guest_of base_branch
    ports worktrees"""


def test_a_session_has_the_documented_shape_in_every_format(world, site):
    repo = site.repo()
    options = ("--repo-path", repo, "--worktree-branch", "fix/x", "--host", site.name)
    made = world.cli("--json", "session", "create", *options, "--", "sh", "-c", "cat", "--text")
    assert set(SESSION_KEYS.split()) <= made.keys()
    assert made["backend_type"] == ("local-tmux" if site.name == "local" else "exec:box")
    (worktree,) = made["worktrees"]
    assert (worktree["repo_path"], worktree["worktree_path"]) == (repo, made["cwd"])
    assert list(map(settled, world.cli("session", "--pretty", "list"))) == [settled(made)]
    assert world.run("session", "list", "--text").stdout.split("\n")[1].split() == [
        *(made["id"][:8], "app-x-sh", "running", "command", made["project"], "fix/x")
    ]


@pytest.mark.parametrize(
    ("options", "code", "cause"),
    [
        (["--repo-path", "/no/such/folder"], 1, "/no/such/folder does not exist"),
        (["--worktree-branch", "a..b"], 1, "a..b"),
        (["--worktree-branch", "x", "--base-branch", "nope"], 1, "nope"),
        (["--agent", "nope"], 1, "no agent named 'nope'"),
        (["--host", "nope"], 1, "no host named 'nope'"),
        (["--parent", "nope"], 1, "no session matches 'nope'"),
        (["--name", "bad\udcff"], 1, "name"),
        (["--prompt", "bad\udcff"], 2, "not valid UTF-8"),
        (["--nmae", "x"], 2, "--name"),
    ],
)
def test_a_wrong_option_gets_one_line_and_makes_nothing(world, fleet, options, code, cause):
    assert cause in world.refusal("session", "create", *options, code=code, cwd=fleet.repo)
    assert list_windows(fleet.site.tmux) == {}
    assert (list(Session.select()), list_projects()) == ([], [])
    assert fleet.site.git(fleet.repo, "branch") == "* main"


def test_a_stranger_is_shown_the_way(world):
    for words, advice in (
        ("sesion list", "Did you mean 'session'?"),
        ("task get 1", "Did you mean 'show'?"),
        ("session create billing", "use --name"),
        ("session exec it ls -la", "Put -- before"),
    ):
        assert advice in world.refusal(*words.split(), code=2)
    for words in ("help session send", "session send -h"):
        assert world.run(*words.split()).stdout.startswith("Usage: thurbox-cli session send")


def test_a_closed_or_full_stream_gives_no_traceback(world, fleet):
    fleet.command("cat", name="修复")
    for script, output in (
        ("thurbox-cli watch --after 0 | head -c 8", '{"id": 1'),
        ("thurbox-cli session list >&-", ""),
        ("thurbox-cli session send 修复 - <&- 2>&1 | cut -c-26", "error: the prompt is empty\n"),
        ("thurbox-cli version 1</dev/null 2>error; grep -c . error", "1\n"),
        ("LC_ALL=C thurbox-cli session get 修复 --text | grep -c 修复", "1\n"),
    ):
        done = subprocess.run(["sh", "-c", script], capture_output=True, text=True, cwd=world.home)
        assert (done.returncode, done.stdout, done.stderr) == (0, output, ""), script


def test_a_missing_tmux_says_how_to_install_it(world):
    (world.bin / "tmux").unlink()
    (world.bin / "sh").symlink_to("/bin/sh")
    assert "tmux is not installed" in world.refusal(
        "session", "create", env={"PATH": str(world.bin)}
    )


def test_a_batch_makes_all_of_its_sessions_or_none(world, fleet):
    def batch(*lines):
        requests = [{"repo_path": fleet.repo, "command": ["cat"], **line} for line in lines]
        return "\ufeff" + "\r\n".join(map(json.dumps, requests)) + "\r\n\r\n"

    create = ("session", "create", "--batch", "-")
    good = [{"worktree": True}, {"worktree": True}, {"name": "c"}]
    assert ":4: nmae: unknown key; did you mean name?" in world.refusal(
        *create, stdin=batch(*good, {"nmae": 1}), code=2
    )
    assert ":1: this is an array" in world.refusal(*create, stdin=json.dumps(good), code=2)
    assert "'c' already exists" in world.refusal(*create, stdin=batch(*good, {"name": "c"}))
    assert fleet.site.git(fleet.repo, "branch") == "* main"
    made = world.cli(*create, stdin=batch(*good))
    assert list_windows(fleet.site.tmux).keys() == {session["id"] for session in made}
    assert len({port for session in made for port in session["ports"]}) == 2


def test_projects_are_made_changed_deleted_and_restored(world, local):
    first, second = local.repo("one"), local.repo("two")
    made = world.cli("project", "create", "Shop", "--repo", first)
    assert "already exists" in world.refusal("project", "create", "Shop")
    changed = world.cli("project", "update", "Shop", "--repo", first, "--repo", second)
    assert changed == {**made, "repos": [first, second]}
    assert world.cli("session", "create", "--", "cat", cwd=second)["project"] == "Shop"
    assert len(world.cli("project", "delete", "Shop")["deleted_sessions"]) == 1
    world.cli("project", "restore", "Shop")
    assert len(world.cli("session", "list", "--project", "Shop")) == 1


def test_every_verb_loads_and_has_help():
    def check(command, context):
        assert command.help, context.command_path
        for name in command.list_commands(context) if isinstance(command, click.Group) else ():
            child = command.get_command(context, name)
            check(child, click.Context(child, context, name))

    check(cli, click.Context(cli))


def test_bash_completes_verbs_and_session_names(world, fleet):
    fleet.command("cat", name="billing")
    assert "_thurbox_cli_completion" in world.run("completion", "bash").stdout
    asking = {"COMP_WORDS": "thurbox-cli session get bi", "COMP_CWORD": "3"}
    answer = world.run(env={"_THURBOX_CLI_COMPLETE": "bash_complete", **asking})
    assert answer.stdout == "plain,billing\n"


def test_text_that_starts_with_a_dash_is_never_an_option(world, fleet):
    session, text = fleet.wait(fleet.start(prompt="exit 0"), "exited"), "- fix the header"
    number = world.cli("session", "send", session.id, text)["prompt_id"]
    assert Prompt.get_by_id(number).text == text
    assert world.cli("prompt", "edit", number, "-hm", "--json")["text"] == "-hm"
    assert world.cli("prompt", "edit", number, "-", stdin="--word")["text"] == "--word"


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("session send it -h", "needs -- before"),
        ("session send it --wiat", "needs -- before"),
        ("session keys it Enter --jsno", "needs -- before"),
        ("session exec it df -h", "Put -- before"),
        ("session create --role ''", "role is empty"),
        ("task new --prompt go --add-dir ''", "add_dir is empty"),
        ("task new --worktree --title x", "--title was taken for the worktree's branch"),
        ("prompt list ''", "is empty"),
        ("schedule list --session ''", "is empty"),
    ],
)
def test_a_stray_option_or_an_unset_variable_is_no_success(world, capsys, line, advice):
    assert exit_code_of(lambda: cli.main(shlex.split(line), standalone_mode=False)) == 2
    assert advice in capsys.readouterr().err


def test_the_verbs_that_scripts_call_most_load_no_launching_or_checkpoints():
    probe = "import sys; from thurbox.ops.actions import sessions, states; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", probe], text=True).split()
    assert "thurbox.ops.policy" in loaded
    assert not [name for name in loaded if name.endswith((".sessions.launch", ".checkpoints"))]
