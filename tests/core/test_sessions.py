import json
import os
import sys

import pytest

from tests.support.creating import create_session
from tests.support.fleet import processes
from tests.support.waiting import until
from thurbox.errors import Ambiguous, NotFound, ThurboxError
from thurbox.ops.refs import find_session, live_sessions
from thurbox.ops.sessions import terminal
from thurbox.ops.sessions.deletion import delete_session
from thurbox.ops.sessions.naming import rename_session
from thurbox.ops.sessions.ordering import move_session
from thurbox.ops.sessions.projects import list_projects
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.sessions.running import restart_all, stop_session
from thurbox.ops.sessions.trust import trust_project
from thurbox.ops.tasks.checking import exec_in_session
from thurbox.store.sessions import Session
from thurbox.tmux.windows import list_windows

ODD_NAMES = ["a.b", "a_b", "a:b", "api", "api-2", "fix 🐛 [x]", "#{pid}", "修复登录", "it's;"]


def launches(fleet, session, count=1):
    path = f"{fleet.site.home}/standin/{session.id}.launches"
    until(lambda: fleet.site.run("cat", path, check=False).count("\n") >= count)
    return [json.loads(line) for line in fleet.site.read(path).splitlines()]


def test_odd_names_each_get_only_their_own_text(anywhere):
    repo = anywhere.site.repo("my repo.v2 #{x};")
    sessions = {name: anywhere.command("cat", name=name, repo_path=repo) for name in ODD_NAMES}
    for number, name in enumerate(ODD_NAMES):
        anywhere.send(find_session(name), f"text-{number}")
    delete_session(anywhere.core, find_session("api"), force=True)
    for number, name in enumerate(ODD_NAMES):
        if name != "api":
            anywhere.wait_for_text(sessions[name], f"text-{number}\ntext-{number}")
            assert set(anywhere.screen(sessions[name]).split()) == {f"text-{number}"}


@pytest.mark.parametrize("name", ["", " ", "a/b", ".hidden", "a\nb", "a\x1b[31m", "x" * 65])
def test_a_bad_name_is_refused(core, name):
    with pytest.raises(ThurboxError, match="the session name"):
        create_session(core, SessionRequest(agent="shell", name=name))


@pytest.mark.parametrize("empty", [{"add_dir": [""]}, {"role": ""}, {"checkout": ""}, {"host": ""}])
def test_an_empty_value_does_not_pass_for_none(core, empty):
    with pytest.raises(ThurboxError, match=f"{next(iter(empty))} is empty"):
        create_session(core, SessionRequest(agent="shell", **empty))


def test_a_session_is_named_for_where_and_what_it_runs(fleet):
    names = [fleet.shell().name, fleet.shell().name, fleet.command("/bin/cat").name]
    assert names == ["app-shell", "app-shell-2", "app-cat"]
    assert fleet.shell(worktree_branch="fix/billing").name == "app-billing-shell"
    fork = fleet.shell(fork_of=find_session("app-cat").id, worktree=True)
    assert fork.name == fleet.site.git(fork.cwd, "branch", "--show-current") == "app-cat-fork"
    assert [(p.name, p.repos) for p in list_projects()] == [("app", [fleet.repo])]


def test_a_former_name_works_until_another_session_takes_it(fleet):
    first = fleet.shell(name="old")
    rename_session(fleet.core, first, "new")
    assert find_session("old").id == find_session("new").id == first.id
    with pytest.raises(ThurboxError, match="already exists"):
        fleet.shell(name="new")
    assert fleet.shell(name="old").id == find_session("old").id != first.id


def test_an_id_prefix_must_be_unique_and_is_no_pattern(fleet):
    for new_id in ("abc1-", "abc2-", "db00-"):
        session = fleet.shell(repo_path=fleet.site.home)
        Session.update(id=new_id).where(Session.id == session.id).execute()
    assert find_session("ABC1").id == "abc1-"
    named = fleet.shell(name="abc1")
    delete_session(fleet.core, named)
    assert find_session("abc1", deleted=True).id == named.id
    with pytest.raises(Ambiguous):
        find_session("abc")
    for ref in ("", "%", "a_c1", "*", "db", "abc1"):
        with pytest.raises(NotFound):
            find_session(ref)


def test_sessions_can_be_reordered(fleet):
    _, _, last = (fleet.command("cat", name=name) for name in "abc")
    move_session(last, -1)
    assert [session.name for session in live_sessions()] == ["a", "c", "b"]


def test_a_folder_without_git_works_but_has_no_worktree(anywhere):
    folder = f"{anywhere.site.home}/notes"
    anywhere.site.sh("mkdir notes")
    session = anywhere.command("pwd", repo_path=folder)
    anywhere.wait_for_text(session, folder)
    for isolation in ({"worktree": True}, {"worktree_branch": "x"}):
        with pytest.raises(ThurboxError, match="not a git repository"):
            anywhere.shell(repo_path=folder, **isolation)


@pytest.mark.parametrize("script", [None, "echo 'no such model'; exit 3"])
def test_a_program_that_cannot_run_shows_its_error_and_a_retry_works(anywhere, script):
    site, program = anywhere.site, f"{anywhere.site.home}/agent"

    def install(body):
        site.host.write(program, f"#!/bin/sh\n{body}\n".encode(), 0o700)

    if script:
        install(script)
        code, words = 3, "no such model"
    else:
        site.host.write(program, b"#!/no/such/interpreter\n", 0o700)
        is_macos_sh = site.sh('echo "$BASH_VERSION"').startswith("3.")
        code, words = (1, "bad interpreter") if is_macos_sh else (127, "not found")
    anywhere.world.configure("agents.toml", f'[[agents]]\nname = "mine"\ncommand = "{program}"')
    session = anywhere.start(agent="mine", prompt="first words")
    anywhere.until(session, lambda row: (row.state, row.exit_code) == ("exited", code))
    assert words in anywhere.screen(session)
    install('echo "got: $1."; exec cat')
    anywhere.restart(session)
    # A program that did start may have acted on its prompt, so it is not given it twice.
    anywhere.wait_for_text(session, "got: ." if script else "got: first words.")
    assert anywhere.fresh(session).state == "running"


@pytest.mark.parametrize("obstacle", ["missing", "setup", "crash"])
def test_a_retry_begins_the_conversation_that_was_never_begun(world, fleet, obstacle):
    site, program = fleet.site, world.home / "agent"
    keys = {"new_session_args": ["--session-id", "{id}"], "resume_args": ["--resume", "{id}"]}
    fleet.add_agent("mine", command=str(program), **keys)
    site.host.write(str(program), b"#!/missing/interpreter\n", 0o700)
    if obstacle == "setup":
        site.write(f"{fleet.repo}/.thurbox.toml", "setup = 'grep -q exec ~/agent'")
        trust_project(fleet.core, fleet.repo)
    if obstacle == "crash":
        site.host.write(str(program), b"#!/bin/sh\nexit 1\n", 0o700)
    session = fleet.wait(fleet.start(agent="mine", worktree=True, prompt="hello"), "exited")
    site.host.write(str(program), f'#!/bin/sh\nexec {sys.executable} "$@"\n'.encode(), 0o700)
    fleet.restart(session)
    conversation = fleet.wait(session, "idle", "done").agent_session_id
    assert site.turns(session.id) == ([] if obstacle == "crash" else ["hello"])
    fleet.send(session, "exit 127")
    fleet.restart(fleet.wait(session, "exited"))
    openings = [each["argv"][3:5] for each in launches(fleet, session, 2)]
    assert openings == [["--session-id", conversation], ["--resume", conversation]]


def test_a_setup_that_was_corrected_waits_for_trust_and_then_runs(fleet):
    fleet.site.write(path := f"{fleet.repo}/.thurbox.toml", "setup = 'false'")
    trust_project(fleet.core, fleet.repo)
    session = fleet.wait(fleet.command("echo", "begun", worktree=True), "exited")
    fleet.site.write(path, "setup = 'true'")
    fleet.restart(session)
    fleet.wait_for_text(session, "not trusted yet")
    trust_project(fleet.core, fleet.repo)
    fleet.wait_for_text(session, "begun")


def test_each_launch_has_its_callers_environment_and_nobody_elses(world, fleet):
    def create(**env):
        created = world.cli("session", "create", "--agent", "standin", env=env)
        return launches(fleet, Session.get_by_id(created["id"]))[0]["env"], created["id"]

    odd = 'it\'s "$(x)"\n`y`'
    first, first_id = create(TOKEN=odd, TMUX="/outer,1,0", THURBOX_TASK="7", CLAUDECODE="1")
    second, _ = create()
    assert (first["TOKEN"], first["THURBOX_SESSION"]) == (odd, first_id)
    assert not {"TMUX", "TMUX_PANE", "THURBOX_TASK", "CLAUDECODE"} & first.keys()
    assert "TOKEN" not in second
    assert first["PATH"].startswith(f"{world.data_dir}/bin:")
    assert not processes(world, "it's")
    # Not read from here: a keeper's files come and go.
    assert fleet.site.run("grep", "-rlsF", "$(x)", world.data_dir, check=False) == ""


def test_none_of_the_callers_environment_reaches_another_host(anywhere):
    anywhere.core.environment = {**os.environ, "TOKEN": "secret"}
    session = anywhere.start(worktree_branch="work", agent_arg=["--flag=a b"])
    (launch,) = launches(anywhere, session)
    env = launch["env"]
    assert ("TOKEN" in env) == (anywhere.site.name == "local")
    assert (env["HOME"], env["THURBOX_BRANCH"]) == (anywhere.site.home, "work")
    assert launch["cwd"] == env["THURBOX_WORKTREE"] == session.cwd
    assert env["PORT"] == env["THURBOX_PORT"] == str(session.ports[0])
    assert launch["argv"][-1] == "--flag=a b"


def test_the_account_that_a_login_chose_stays_with_the_session(anywhere):
    site, account = anywhere.site, f"{anywhere.site.home}/work-account"
    anywhere.world.add_standin("wrapped", adapter="claude")
    anywhere.core.environment = {**os.environ, "CLAUDE_CONFIG_DIR": account}
    site.sh(f"echo 'export CLAUDE_CONFIG_DIR={account}' >>.profile")
    session = anywhere.start(agent="wrapped")
    launches(anywhere, session)
    anywhere.core.environment = {**os.environ, "CLAUDE_CONFIG_DIR": "/other"}
    site.sh("echo 'export CLAUDE_CONFIG_DIR=/other' >>.profile")
    anywhere.restart(session)
    assert [each["env"]["CLAUDE_CONFIG_DIR"] for each in launches(anywhere, session, 2)] == [
        account
    ] * 2


def test_the_users_tmux_configuration_is_never_read(world, fleet):
    (world.home / ".tmux.conf").write_text(
        "set -g remain-on-exit off\nset -g default-command false"
    )
    assert fleet.wait(fleet.command("true"), "exited").exit_code == 0


def test_agents_are_still_found_when_their_socket_is_removed_or_elsewhere(world, anywhere):
    session = anywhere.command("cat")
    socket = anywhere.site.tmux.run("display-message", "-p", "#{socket_path}").strip()
    anywhere.site.run("rm", "-r", os.path.dirname(socket))
    assert world.cli("session", "get", session.id)["state"] == "running"
    elsewhere = {"TMUX_TMPDIR": str(world.root / "tmp")}
    assert world.cli("session", "get", session.id, env=elsewhere)["state"] == "running"
    assert world.cli("session", "delete", session.id, "--force", env=elsewhere)["killed_window"]
    assert list_windows(anywhere.site.tmux) == {}


def test_capture_reaches_the_scrollback_and_joins_wrapped_lines(anywhere):
    session = anywhere.command("sh", "-c", "seq 500; printf '\\033[31m%0300d\\n' 7; exec cat")
    anywhere.wait_for_text(session, "007")
    lines = terminal.capture(anywhere.core, session, 301)["output"].split("\n")
    assert lines == [*map(str, range(201, 501)), "7".zfill(300)]
    assert "\x1b[31m" in terminal.capture(anywhere.core, session, 1, ansi=True)["output"]


def test_keys_are_named_or_else_typed_as_text(anywhere):
    session = anywhere.command("sh", "-c", "stty raw -echo; echo on; exec cat -v")
    anywhere.wait_for_text(session, "on")
    terminal.press_keys(
        anywhere.core, session, ["-x;", "#{pid}", "Ctrl+C", "Up", "shift+enter", "C-m"]
    )
    anywhere.wait_for_text(session, "-x;#{pid}^C^[[A^[[13;2u^M")


def test_stopping_ends_its_programs_and_only_lost_sessions_come_back_by_themselves(anywhere):
    stopped, lost = anywhere.command("sleep", "7001"), anywhere.command("cat")
    until(lambda: processes(anywhere.world, "sleep 7001"))
    assert stop_session(anywhere.core, stopped).state == "stopped"
    assert not processes(anywhere.world, "sleep 7001")
    anywhere.site.tmux.run("kill-server")
    anywhere.wait(lost, "stopped")
    assert [(s.id, error) for s, error in restart_all(anywhere.core, only_lost=True)] == [
        (lost.id, None)
    ]
    assert [s.id for s, _ in restart_all(anywhere.core)] == [stopped.id]
    assert list_windows(anywhere.site.tmux).keys() == {stopped.id, lost.id}


def test_a_session_can_restart_and_delete_itself(world, fleet):
    session = fleet.ready(worktree_branch="work")
    fleet.send(session, "sh thurbox-cli session restart $THURBOX_SESSION")
    launches(fleet, session, 2)
    fleet.send(fleet.wait_ready(session), "sh thurbox-cli session delete $THURBOX_SESSION --force")
    until(lambda: Session.get_by_id(session.id).phase == "trashed")
    assert not os.path.exists(session.cwd)


def test_the_shell_beside_an_agent_shares_its_folder_and_ends_with_it(anywhere):
    session = anywhere.command("cat", worktree_branch="work")
    key = terminal.open_shell(anywhere.core, session)
    tmux = anywhere.site.tmux
    tmux.run("send-keys", "-t", f"={key}:", "echo $THURBOX_BRANCH >here", "Enter")
    until(lambda: anywhere.site.run("cat", f"{session.cwd}/here", check=False) == "work\n")
    delete_session(anywhere.core, session, force=True)
    assert list_windows(tmux) == {}


if sys.platform == "linux":  # Elsewhere a running program's environment cannot be read.

    def test_exec_has_the_variables_that_the_session_was_started_with(world, fleet):
        session = world.cli(
            "session", "create", "--", "sh", "-c", "echo up; cat", env={"MINE": "1"}
        )
        fleet.wait_for_text(fleet.session(session["id"]), "up")
        command = ("session", "exec", session["id"], "--", "sh", "-c", "echo $MINE-$THEIRS")
        assert world.cli(*command, env={"THEIRS": "2"})["stdout"] == "1-\n"


def test_exec_runs_in_the_sessions_folder_and_environment(anywhere):
    session = anywhere.command("cat", worktree_branch="work")
    script = 'pwd; echo "$THURBOX_SESSION $1" >&2; cat; exit 5'
    result = exec_in_session(anywhere.core, session, ["sh", "-c", script, "sh", "it's"])
    assert (result["exit_code"], result["stdout"]) == (5, f"{session.cwd}\n")
    assert result["stderr"] == f"{session.id} it's\n"
