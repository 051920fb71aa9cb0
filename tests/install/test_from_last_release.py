"""The last release, installed and at work, is upgraded to this tree."""

import subprocess
from pathlib import Path

import pytest
from mcp import Client

from tests.install.releases import run
from tests.install.test_upgrade import (
    SEND,
    UPGRADES,
    admins_server,
    agent_pids,
    assert_nothing_broke,
    create,
    in_mid_turn,
    stored,
)
from tests.support.mcp_client import Tools
from tests.support.sshd import ssh_site
from tests.support.terminal import Terminal
from tests.support.waiting import until
from thurbox import __version__


def with_worktree(world, repo, name, *texts):
    """A session that has written each text to NAME.txt in a turn of its own. Gives that file."""
    options = ("--agent", "standin", "--repo-path", repo, "--worktree-branch", name)
    folder = create(world, name, *options)["cwd"]
    for text in texts:
        world.cli("session", "send", name, f"sh echo {text} >{name}.txt", "--wait")
    return Path(folder, f"{name}.txt")


def upgrade_to_this_tree(world, releases, name):
    kind, _, upgrade = UPGRADES[name]
    pids = agent_pids(world)
    releases.install(world, upgrade, kind, "old")
    assert __version__ in run("thurbox", "--version")
    return pids


@pytest.fixture(params=["pipx-git-upgrade", "uv-wheel-reinstall"])
def way(request, world, releases):
    """The name of an upgrade, once the last release is installed in that way."""
    kind, install, _ = UPGRADES[request.param]
    releases.install(world, install, kind, "last")
    assert __version__ not in run("thurbox", "--version")
    world.add_standin("standin", "--signals", signals=True)
    return request.param


def test_its_checkpoints_trash_and_undo_open_whole_with_nobody_there(world, releases, way):
    in_mid_turn(world)
    repo = world.local.repo("shop")
    edited = with_worktree(world, repo, "edited", "early", "late")
    trashed = with_worktree(world, repo, "trashed", "kept")
    with_worktree(world, repo, "merged", "landed")
    world.cli("review", "approve", "merged", "--merge")
    world.cli("session", "delete", "--force", "trashed")
    checkpoints = world.cli("session", "checkpoints", "edited")

    pids = upgrade_to_this_tree(world, releases, way)

    (world.home / "gate").touch()
    queued = "SELECT outcome FROM prompt WHERE text = 'queued'"
    until(lambda: stored(world, queued) == ["done"], timeout=90)
    assert agent_pids(world) == pids
    kept = world.cli("session", "checkpoints", "edited")
    assert [(c["id"], c["files"]) for c in kept] == [(c["id"], c["files"]) for c in checkpoints]
    early = min(each["id"] for each in kept if each["files"])
    world.cli("session", "revert", "edited", "--to", early)
    assert edited.read_text() == "early\n"
    world.cli("session", "restore", "trashed")
    assert trashed.read_text() == "kept\n"
    assert Path(repo, "merged.txt").exists()
    world.cli("review", "undo", "merged")
    assert not Path(repo, "merged.txt").exists()
    assert_nothing_broke(world, releases.next_format - 1)


async def test_its_agents_dashboard_and_clients_go_on(world, releases, way):
    in_mid_turn(world)
    create(world, "asker", "--agent", "claude", "--prompt", "RUN touch allowed")
    world.cli("session", "wait", "asker", "--for", "blocked")
    with ssh_site(world) as far:
        options = ("--host", "far", "--repo-path", far.repo(), "--worktree-branch", "topic")
        create(world, "remote", "--agent", "standin", *options)
        world.cli("session", "send", "remote", f"sh {SEND} --to lead --body before", "--wait")
        terminal = Terminal(world, ["thurbox"], (140, 40))
        assert "Inbox" not in terminal.wait_for("Admin", "remote")
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        wait = world.start(["thurbox-cli", "session", "wait", "lead"], **pipes)

        async with Client(admins_server(world), read_timeout_seconds=60) as admin:
            assert (await Tools(admin).get_session(session="lead"))["state"] == "working"
            pids = upgrade_to_this_tree(world, releases, way)
            assert (await Tools(admin).get_session(session="lead"))["state"] == "working"

        terminal.wait_for("Inbox", "remote")
        (question,) = until(lambda: world.cli("question", "list"))
        assert "touch allowed" in question["text"]
        world.cli("question", "answer", question["id"], "allow")
        until((world.home / "allowed").exists)
        (world.home / "gate").touch()
        said = wait.communicate(timeout=60)[0]
        assert wait.returncode == 0 and '"done"' in said, said
        assert world.cli("session", "send", "lead", "again", "--wait")["reply"] == "echo: again"
        world.cli("session", "send", "remote", f"sh {SEND} --to lead --body after", "--wait")
        mail = world.cli("message", "inbox", "--for", "lead")
        assert [message["body"] for message in mail] == ["before", "after"]
        assert agent_pids(world) == pids

        conversation = world.cli("session", "get", "lead")["agent_session_id"]
        world.cli("session", "restart", "lead")
        assert world.cli("session", "send", "lead", "last", "--wait")["reply"] == "echo: last"
        assert world.cli("session", "get", "lead")["agent_session_id"] == conversation
        assert_nothing_broke(world, releases.next_format - 1)
