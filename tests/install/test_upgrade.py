"""Installed as users install it, and upgraded while everything runs."""

import json
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from tests.install.releases import NEXT_VERSION, run
from tests.support import doubles
from tests.support.fleet import keepers
from tests.support.mcp_client import Tools
from tests.support.sshd import ssh_site
from tests.support.terminal import Terminal
from tests.support.waiting import until

PIPX, UV = "pipx install --python THIS SOURCE", "uv tool install --python THIS SOURCE"
UPGRADES = {
    "pipx-wheel-force": ("wheel", PIPX, "pipx install --force SOURCE"),
    "pipx-git-upgrade": ("git", PIPX, "pipx upgrade thurbox"),
    "pipx-git-other-python": ("git", PIPX, "pipx reinstall --python OTHER thurbox"),
    "uv-wheel-reinstall": ("wheel", UV, "uv tool install --reinstall SOURCE"),
    "uv-git-upgrade": ("git", UV, "uv tool upgrade thurbox"),
    "uv-git-other-python": ("git", UV, "uv tool upgrade --python OTHER thurbox"),
    "from-uv-to-pipx": ("wheel", UV, f"uv tool uninstall thurbox && {PIPX}"),
}
SEND = "thurbox-cli message send --kind note --no-wake"
CHATTER = f"""n=0; until [ -e ~/enough ]; do
    n=$((n + 1))
    until {SEND} --to sink --body $n >/dev/null 2>>~/errors; do echo "$n failed" >>~/errors; done
    echo $n >>~/sent; sleep 0.2
done"""


def create(world, name, *options):
    return world.cli("session", "create", "--name", name, *options)


def stored(world, query):
    """Without running thurbox, which would do the work that a test is waiting for."""
    with closing(sqlite3.connect(world.data_dir / "state.db", timeout=30)) as store:
        return [row[0] for row in store.execute(query)]


def in_mid_turn(world):
    """An agent that works until `gate` exists, with a prompt queued behind that."""
    doubles.install(world, "claude")
    create(world, "lead", "--agent", "claude", "--repo-path", world.local.repo())
    assert world.cli("session", "send", "lead", "hello", "--wait")["reply"] == "echo: hello"
    world.cli("session", "send", "lead", f"HOLD {world.home}/gate")
    world.cli("session", "wait", "lead", "--for", "working")
    world.cli("session", "send", "lead", "queued")


def admins_server(world):
    """As its agent was told to start it."""
    (session_id,) = until(lambda: stored(world, "SELECT id FROM session WHERE name = 'Admin'"))
    launches = world.home / f"doubles/{session_id}.launches"
    argv = json.loads(until(lambda: launches.exists() and launches.read_text()))["argv"]
    path = argv[argv.index("--mcp-config") + 1]
    entry = json.loads(Path(path).read_text())["mcpServers"]["thurbox"]
    return StdioServerParameters(command=entry["command"], args=entry["args"], env=entry["env"])


def connected(server):
    return Client(server, read_timeout_seconds=60)


def agent_pids(world):
    panes = ("list-panes", "-a", "-f", "#{!=:#{=1:session_name},_}", "-F", "#{pane_pid}")
    return run("tmux", "-L", "thurbox-py", *panes).split()


def assert_nothing_broke(world, store_format):
    log = world.data_dir / "thurbox-py.log"
    assert not log.exists() or log.read_text() == ""
    assert stored(world, "PRAGMA user_version") == [store_format]


@pytest.mark.parametrize(("kind", "install", "upgrade"), UPGRADES.values(), ids=UPGRADES)
async def test_everything_works_before_during_and_after(world, releases, kind, install, upgrade):
    releases.install(world, install, kind, "old")
    world.add_standin("standin", "--signals", signals=True)
    in_mid_turn(world)
    create(world, "sink", "--", "cat")
    with ssh_site(world) as far:
        options = ("--host", "far", "--repo-path", far.repo(), "--worktree-branch", "topic")
        create(world, "remote", "--agent", "standin", *options)
        world.cli("session", "send", "remote", f"sh {SEND} --to lead --body before", "--wait")

        terminal = Terminal(world, ["thurbox"])
        terminal.wait_for("Admin", "remote")
        terminal.type("/remote\r")
        terminal.wait_for("--body before")
        terminal.type("\rtyped before\r")
        terminal.wait_for("reply: typed before")

        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        waits = [
            world.start(["thurbox-cli", *words.split()], **pipes)
            for words in ("session wait lead", "message inbox --for remote --claim --wait")
        ]
        server = admins_server(world)
        async with connected(server) as used, connected(server) as unused:
            assert (await Tools(used).get_session(session="lead"))["state"] == "working"
            create(world, "chatter", "--", "sh", "-c", f"{CHATTER}; cat")
            until((world.home / "sent").exists)
            pids = agent_pids(world)

            releases.install(world, upgrade, kind, "new")

            assert NEXT_VERSION in run("thurbox", "--version")
            for client in (used, unused):
                assert (await Tools(client).get_session(session="lead"))["state"] == "working"
        async with connected(server) as later:
            assert later.server_info.version == NEXT_VERSION

        terminal.type(f"sh {SEND} --to lead --body after\r")
        terminal.wait_for('"enqueued": true', "reply: sh thurbox-cli")
        until(lambda: stored(world, "SELECT id FROM message WHERE body = 'after'"))
        terminal.press("C-\\")
        terminal.wait_for("Admin", "sink")  # The new version has no filter.
        terminal.press("n")
        terminal.wait_for("New session")

        (world.home / "gate").touch()
        (world.home / "enough").touch()
        world.cli(*SEND.split()[1:], "--to", "remote", "--body", "awaited")
        said = [wait.communicate(timeout=60)[0] for wait in waits]
        assert [wait.returncode for wait in waits] == [0, 0], said
        assert '"done"' in said[0] and "awaited" in said[1]
        assert world.cli("session", "send", "lead", "again", "--wait")["reply"] == "echo: again"
        assert world.cli("session", "explain", "lead")["turns_started"] == 4
        assert world.cli("session", "explain", "lead")["last_hook"] == "done"
        assert [m["body"] for m in world.cli("message", "inbox", "--for", "lead")] == [
            "before",
            "after",
        ]
        # A call that is starting in the very instant when its program is removed is lost.
        errors = (world.home / "errors").read_text()
        assert errors.count(" failed\n") <= 2, errors
        chatter = [message["body"] for message in world.cli("message", "inbox", "--for", "sink")]
        assert chatter == (world.home / "sent").read_text().split()
        assert agent_pids(world) == pids
        assert_nothing_broke(world, releases.next_format)


@pytest.mark.parametrize("name", ["pipx-wheel-force", "uv-git-other-python"])
def test_a_keeper_hands_over_with_nobody_there(world, releases, name):
    kind, install, upgrade = UPGRADES[name]
    releases.install(world, install, kind, "old")
    in_mid_turn(world)
    (old,) = until(lambda: keepers(world))

    releases.install(world, upgrade, kind, "new")

    (world.home / "gate").touch()
    until(lambda: stored(world, "SELECT outcome FROM prompt") == ["done"] * 3, timeout=90)
    until(lambda: old not in keepers(world))
    assert_nothing_broke(world, releases.next_format)
