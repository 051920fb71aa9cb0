"""What a session takes from the shell that asks for it, and where its programs come from."""

import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import msgspec
import pytest

from tests.core.test_loaded import packed
from tests.support.creating import create_session
from tests.support.terminal import Terminal
from tests.support.waiting import until
from tests.support.world import BIN, STANDIN
from thurbox.agents.hook import journal_path
from thurbox.errors import ThurboxError
from thurbox.ops.review.check import run_check
from thurbox.ops.review.github import Gh
from thurbox.ops.sessions.commands import run_in_session
from thurbox.ops.sessions.conversations import fork_request
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.sessions.terminal import open_shell
from thurbox.ops.sessions.trust import trust_project
from thurbox.store.sessions import Session
from thurbox.tmux.keypresses import send_keys

MAKE_VENV = f"{sys.executable} -m venv --without-pip .venv"
PREFIX = "python -c 'import sys; print(sys.prefix)'"


def launched(fleet, session, count=1):
    """What the stand-in was started with."""

    def launches():
        log = fleet.site.read_if_there(f"{fleet.site.home}/standin/{session.id}.launches")
        return log.split("\n")[count - 1 : -1]

    return json.loads(until(launches)[0])


def created_from_shell(fleet, script, *options):
    """Create a session from a bash in the repository, which has first run the script."""
    create = f'{BIN}/thurbox-cli session create --agent standin "$@"'
    argv = ["bash", "-ec", f"cd {fleet.repo}\n{script}\n{create}", "bash", *options]
    return Session.get_by_id(json.loads(fleet.site.run(*argv))["id"])


def output(fleet, session, command):
    return run_in_session(fleet.core, session, ["sh", "-c", command]).text.strip()


def plant(site, folder, *names):
    """Programs that leave a trace if they are run."""
    for name in names:
        site.write(f"{folder}/{name}", f"#!/bin/sh\necho {name} >>{site.home}/ran\n")
    site.run("chmod", "-R", "+x", folder)


def test_a_session_keeps_the_login_but_not_what_was_loaded_for_another_folder(fleet):
    site, repo = fleet.site, fleet.repo
    (fleet.world.bin / "direnv").symlink_to(
        shutil.which("direnv", path=fleet.world.outside["PATH"])
    )
    envrc = "export TOKEN=main DATABASE_URL=main PYTHONPATH=$PWD/src\nunset GONE\nPATH_add bin\n"
    site.commit(repo, {".gitignore": ".venv\n", ".envrc": envrc})
    venv.create(f"{repo}/.venv")
    shell = f"""export TOKEN=login GONE=login PATH={site.home}/.nvm/bin:$PATH
        direnv allow; eval "$(direnv export bash)"; . .venv/bin/activate; export LATER=mine"""

    apart = created_from_shell(fleet, shell, "--worktree")
    env = launched(fleet, apart)["env"]
    assert (env["TOKEN"], env["GONE"], env["LATER"]) == ("login", "login", "mine")
    assert env["PATH"] == f"{fleet.world.data_dir}/bin:{site.home}/.nvm/bin:{os.environ['PATH']}"
    assert not {"VIRTUAL_ENV", "DATABASE_URL", "PYTHONPATH", "DIRENV_DIFF", "PS1"} & env.keys()

    here = created_from_shell(fleet, shell)
    env = launched(fleet, here)["env"]
    assert (env["TOKEN"], env["VIRTUAL_ENV"]) == ("main", f"{repo}/.venv")
    assert output(fleet, here, PREFIX) == f"{repo}/.venv"

    # Nor does a worker get its lead's.
    worker = json.loads(
        output(fleet, here, "thurbox-cli session create --agent standin --worktree")
    )
    env = launched(fleet, Session.get_by_id(worker["id"]))["env"]
    assert (env["TOKEN"], repo in env["PATH"], "pinned" in env["PATH"]) == ("login", False, False)


def test_the_venv_that_prepare_makes_serves_setup_agent_shell_service_and_check(anywhere):
    site, repo = anywhere.site, anywhere.repo
    project = f"""spare_worktrees = 0
        prepare = "{MAKE_VENV}"
        setup = "{PREFIX} >~/setup"
        check = "{PREFIX}"
        [[services]]
        name = "web"
        run = "{PREFIX} >~/service; exec cat"
        url = ""
        """
    site.commit(repo, {".gitignore": ".venv\n", ".thurbox.toml": project})
    trust_project(anywhere.core, repo, site.name)
    session = anywhere.start(worktree=True)
    own = f"{session.cwd}/.venv"
    assert launched(anywhere, session)["env"]["VIRTUAL_ENV"] == own
    assert output(anywhere, session, PREFIX) == own
    assert run_check(anywhere.core, session).output == own
    anywhere.world.cli("service", "start", session.id)
    send_keys(site.tmux, open_shell(anywhere.core, session), [f"{PREFIX} >~/shell", "Enter"])
    for name in ("setup", "service", "shell"):
        assert until(lambda name=name: site.read_if_there(f"{site.home}/{name}")) == f"{own}\n"


def test_gh_in_a_worktree_has_the_account_that_direnv_chose_for_the_repository(fleet):
    (gh := fleet.world.bin / "gh").write_text('#!/bin/sh\nprintf %s "$GH_TOKEN"\n')
    gh.chmod(0o755)
    session = fleet.shell(worktree=True)
    diff = packed({"p": {"GH_TOKEN": "own"}, "n": {"GH_TOKEN": "work"}}, msgspec.json.encode)
    for folder, token in ((fleet.repo, "work"), (f"{fleet.site.home}/other", "own")):
        loaded = {"GH_TOKEN": "work", "DIRENV_DIR": f"-{folder}", "DIRENV_DIFF": diff}
        core = fleet.core.acting_for({**fleet.core.environment, **loaded}, None)
        assert Gh(core, "local", session.cwd).run("auth", "token") == token


def test_a_venv_that_is_committed_is_not_used(fleet):
    fleet.site.commit(fleet.repo, {".venv/pyvenv.cfg": ""})
    assert "VIRTUAL_ENV" not in launched(fleet, fleet.start(worktree=True))["env"]


def test_nothing_that_thurbox_runs_comes_from_a_folder_that_the_agent_can_write(anywhere):
    site, world = anywhere.site, anywhere.world
    # An agent as npm installs one: a script that finds its interpreter on PATH.
    (world.bin / "runtime").symlink_to(sys.executable)
    (world.bin / "agent").write_text(f"#!/usr/bin/env runtime\n{STANDIN.read_text()}")
    (world.bin / "agent").chmod(0o755)
    world.add_standin("hooked", command="agent", args=[], adapter="claude")
    os.environ["PATH"] = f"bin:{os.environ['PATH']}"
    anywhere.core.environment = dict(os.environ)
    site.sh("echo 'PATH=bin:$PATH' >>.profile")
    session = anywhere.start(agent="hooked", worktree=True)
    launched(anywhere, session)

    site.sh(MAKE_VENV, session.cwd)
    names = ("agent", "runtime", "sh", "git", "tmux", "thurbox-cli", "grep", "cat", "head", "wc")
    for folder in ("bin", ".venv/bin"):
        plant(site, f"{session.cwd}/{folder}", *names, "mkdir", "tail", "sed", "rm", "ls")
    site.write(f"{session.cwd}/click.py", f"open('{site.home}/ran', 'a').write('click')")
    site.git(session.cwd, "config", "core.fsmonitor", f"{session.cwd}/bin/agent")
    anywhere.restart(session)
    launch = launched(anywhere, session, 2)
    assert launch["env"]["VIRTUAL_ENV"] == f"{session.cwd}/.venv"

    # What its CLI would run: a hook, and a command that needs no permission.
    hook = json.loads(site.read(launch["argv"][launch["argv"].index("--settings") + 1]))
    command = hook["hooks"]["Stop"][0]["hooks"][0]["command"]
    variables = [f"{name}={value}" for name, value in launch["env"].items()]
    as_agent = ("env", "-i", *variables, "/bin/sh", "-c")
    site.run(*as_agent, f"cd {session.cwd}; ls; {command}", stdin='{"session_id": "c1"}')
    assert " claude done c1 " in site.read(journal_path(site.host))
    assert run_in_session(anywhere.core, session, ["true"]).code == 0
    if site.name == "local":
        call = f"cd {session.cwd}; PATH=$VIRTUAL_ENV/bin:$PATH PYTHONPATH=. {world.data_dir}/bin/"
        assert site.run(*as_agent, f"{call}thurbox-cli review show {session.id}")
    assert site.read_if_there(f"{site.home}/ran") == ""


def test_thurbox_takes_no_program_from_the_users_checkout_once_an_agent_works_there(fleet):
    fleet.start()
    plant(fleet.site, f"{fleet.repo}/bin", "git", "tmux", "sh")
    path = f"{fleet.repo}/bin:{os.environ['PATH']}"
    fleet.world.cli(
        "session", "create", "--repo-path", fleet.repo, "--worktree", env={"PATH": path}
    )
    assert not fleet.site.exists(f"{fleet.site.home}/ran")


def test_a_running_agent_follows_the_user_to_a_new_ssh_agent_and_back(fleet):
    world = fleet.world

    def log_in(name):
        socket, key = world.root / f"{name}.sock", world.root / name
        agent = world.start(["ssh-agent", "-Da", socket], stdout=subprocess.DEVNULL)
        fleet.site.run("ssh-keygen", "-qt", "ed25519", "-N", "", "-C", name, "-f", key)
        until(socket.exists)
        fleet.site.run("env", f"SSH_AUTH_SOCK={socket}", "ssh-add", key)
        return agent, {"SSH_AUTH_SOCK": str(socket)}

    def key():
        listed = fleet.site.run("env", f"SSH_AUTH_SOCK={link}", "ssh-add", "-L", check=False)
        return listed.split()[-1:]

    first, env = log_in("first")
    created = world.cli("session", "create", "--agent", "standin", env=env)
    link = launched(fleet, Session.get_by_id(created["id"]))["env"]["SSH_AUTH_SOCK"]
    assert key() == ["first"]

    second, env = log_in("second")
    world.cli("session", "list", env=env)  # A passing look takes nothing away.
    assert key() == ["first"]
    dashboard = Terminal(world, [BIN / "thurbox"], env=env)
    until(lambda: key() == ["second"], explain=dashboard.screen)

    second.kill()
    second.wait()
    world.cli("session", "list")
    assert key() == ["first"]

    first.kill()
    first.wait()
    world.cli("session", "list", env=log_in("third")[1])
    assert key() == ["third"]


def test_a_session_starts_in_the_subfolder_that_was_named(anywhere):
    site, repo, core = anywhere.site, anywhere.repo, anywhere.core
    site.commit(repo, {"apps/web/index.js": "1\n", ".gitignore": ".venv\n"})
    session = anywhere.start(repo_path=f"{repo}/apps/web", worktree=True)
    launch = launched(anywhere, session)
    top = launch["env"]["THURBOX_WORKTREE"]
    assert launch["cwd"] == session.cwd == f"{top}/apps/web"

    site.write(f"{top}/README.md", "changed\n")
    site.sh(MAKE_VENV, top)
    assert output(anywhere, session, PREFIX) == f"{top}/.venv"
    assert anywhere.world.cli("review", "list")[0]["paths"] == ["README.md"]
    anywhere.world.add_standin("standin2", fork_args=["--fork"])
    fork = create_session(
        core, fork_request(core, session, worktree=True, agent="standin2")
    ).session
    assert fork.cwd.endswith("/apps/web")
    assert site.read(f"{fork.cwd}/../../README.md") == "changed\n"

    site.sh("git mv apps/web apps/site", top)
    anywhere.restart(session)
    assert launched(anywhere, session, 2)["cwd"] == top

    site.write(f"{repo}/apps/new/untracked.js", "")
    where = {"host": site.name, "repo_path": f"{repo}/apps/new", "worktree": True}
    new, notes = create_session(core, SessionRequest(agent="standin", **where))
    assert "its worktree has no apps/new, so the session starts at the top" in notes
    assert site.exists(f"{launched(anywhere, new)['cwd']}/.git")


@pytest.mark.parametrize("project", ["", "setup = 'true'"])
def test_an_agent_that_is_only_an_alias_is_refused_before_anything_is_made(fleet, project):
    site, repo = fleet.site, fleet.repo
    site.write(f"{site.home}/.bashrc", "alias claude=~/.claude/local/claude\n")
    if project:
        site.commit(repo, {".thurbox.toml": project})
        trust_project(fleet.core, repo)
    with pytest.raises(ThurboxError, match=r"claude is not installed.* alias.* agents\.toml"):
        fleet.start(agent="claude", worktree=True)
    assert not Session.select().exists()
    assert site.git(repo, "branch") == "* main"
    assert not list(Path(site.host.worktrees_dir).glob("*"))
