"""When the machine lets thurbox down, it says so in one line, loses nothing, and recovers."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager

import pytest

from tests.support.admin import turn_off_admin
from tests.support.fleet import keepers, ticking
from tests.support.site import private_home
from tests.support.terminal import Terminal
from tests.support.waiting import until
from tests.support.world import BIN
from thurbox.ops.prompts.continuing import AFTER_INTERRUPTION
from thurbox.ops.sessions.deletion import delete_session
from thurbox.store import database
from thurbox.store.sessions import Session
from thurbox.tmux.windows import list_windows

pytestmark = pytest.mark.thorough


class User:
    """Runs the installed programs behind a prefix, in which the data folder can go wrong."""

    def __init__(self, world, prefix, data_dir):
        self.world, self.prefix, self.data_dir = world, prefix, data_dir

    def run(self, *argv):
        return subprocess.run([*self.prefix, *argv], capture_output=True, text=True, cwd="/")

    def sh(self, script):
        return self.run("sh", "-c", f'cd "$0" && {script}', self.data_dir).stdout

    def cli(self, *args):
        done = self.run("thurbox-cli", *args)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def refusal(self, *argv):
        done = self.run(*argv)
        assert done.returncode == 1 and done.stderr.count("\n") == 1, done.stdout + done.stderr
        assert done.stderr.startswith("error: ")
        return done.stderr


class FullDisk(User):
    words = "full"

    def __init__(self, world):
        disk, enter, _ = private_home(world, "disk", size="8m")
        super().__init__(world, [*enter, "env", f"THURBOX_DATA_DIR={disk}/data"], f"{disk}/data")

    def begin(self):
        self.sh("cat /dev/zero >../filler")

    def end(self):
        self.sh("rm ../filler")


class ReadOnly(User):
    words = "permissions"

    def __init__(self, world):
        # Permissions bind root too, without this capability.
        prefix = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
        super().__init__(world, prefix, world.data_dir)

    def begin(self):
        self.sh("chmod -R a-w .")

    def end(self):
        self.sh("chmod -R u+w .")


# Elsewhere a test cannot mount a small disk.
@pytest.mark.parametrize("fault", [ReadOnly, FullDisk] if sys.platform == "linux" else [ReadOnly])
def test_a_data_folder_that_takes_no_writes(world, local, fault):
    world.configure("settings.toml", "admin = false\nreap_after_secs = 3600")
    user = fault(world)
    create = ("session", "create", "--repo-path", local.repo(), "--worktree-branch")
    user.cli("session", "create", "--name", "shown", "--", "cat")
    kept = user.cli(*create, "kept", "--name", "kept", "--", "cat")
    user.cli("session", "delete", "kept")
    user.sh(f"echo mine >{kept['cwd']}/notes")
    terminal = Terminal(world, [*user.prefix, BIN / "thurbox"])
    terminal.wait_for("shown", "Enter type")

    user.begin()
    (world.config_dir / "settings.toml").write_text("admin = false\nreap_after_secs = 0")
    assert user.words in user.refusal("thurbox-cli", *create, "refused", "--", "cat")
    terminal.type("\rstill here")
    terminal.wait_for("still here")
    terminal.press("C-\\", "r", "y")
    terminal.wait_for(user.words)

    user.end()
    until(lambda: not user.sh("ls worktrees"), explain=lambda: user.sh("cat *.log"))
    user.cli("session", "restore", "kept")
    assert user.sh(f"cat {kept['cwd']}/notes") == "mine\n"
    user.cli(*create, "refused", "--name", "retried", "--", "cat")
    terminal.wait_for("retried")
    assert "Traceback" not in user.sh("cat *.log")


if sys.platform == "linux":

    def test_purge_frees_a_disk_that_is_too_full_to_open_the_store(world, local):
        user = FullDisk(world)
        old = user.cli("session", "create", "--repo-path", local.repo(), "--worktree", "--", "cat")
        user.sh(f"head -c 2000000 /dev/zero >{old['cwd']}/big")
        user.cli("session", "delete", old["id"], "--force")
        until(lambda: not keepers(world))
        user.begin()
        assert "session purge" in user.refusal("thurbox-cli", "project", "create", "more")
        assert user.cli("session", "purge", "--all", "--yes")["freed_bytes"] >= 2_000_000
        assert user.cli("session", "list") == []


@contextmanager
def store_locked(world):
    with closing(sqlite3.connect(world.data_dir / "state.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


def test_a_locked_store_is_explained_and_then_the_tick_catches_up(world, fleet, monkeypatch):
    world.configure("settings.toml", "reap_after_secs = 0")
    doomed, heard = fleet.command("cat"), []
    delete_session(fleet.core, doomed)
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.05)
    database.open_store(fleet.core.paths)
    with ExitStack() as lock:
        lock.enter_context(store_locked(world))
        with ticking(fleet.core, on_error=heard.append):
            until(lambda: "reaping" in fleet.site.run("cat", fleet.core.paths.log, check=False))
            assert len(until(lambda: heard)) == 1
            lock.close()
            until(lambda: Session.get_by_id(doomed.id).phase == "trashed")
    # With so little patience, one job's slow commit can lock out another, and that is news again.
    assert all("locked by another program" in message for message in heard)


def test_the_dashboard_answers_while_the_store_is_locked(world, fleet):
    turn_off_admin(world)
    first = fleet.command("sh", "-c", "echo first screen; exec cat")
    fleet.command("sh", "-c", "echo second screen; exec cat")
    terminal = Terminal(world, [BIN / "thurbox"])
    terminal.wait_for("first screen")
    with store_locked(world):
        renaming = world.start(
            [BIN / "thurbox-cli", "session", "rename", first.id, "patient"],
            stdout=subprocess.DEVNULL,
        )
        terminal.type("j\rtyped")
        terminal.wait_for("second screen", "typed")
        terminal.press("C-\\", "?")
        terminal.wait_for("Esc close")
        # It has not given up, so nothing above has waited as long as a writer does.
        assert renaming.poll() is None
    assert renaming.wait() == 0
    terminal.press("Escape")
    terminal.wait_for("patient")


def kill_tmux(fleet):
    os.kill(int(fleet.site.tmux.run("display-message", "-p", "#{pid}")), 9)


def test_tmux_is_killed_under_the_dashboard(world, fleet):
    turn_off_admin(world)
    session = fleet.command("sh", "-c", "echo >>~/runs; echo run $(wc -l <~/runs); exec cat")
    terminal = Terminal(world, [BIN / "thurbox"])
    terminal.wait_for("run 1")
    kill_tmux(fleet)
    terminal.wait_for("stopped when the machine or tmux did")
    terminal.press("R")
    terminal.wait_for("run 2")
    assert fleet.fresh(session).state == "running"


def test_tmux_is_killed_with_its_keeper_and_no_prompt_is_lost(world, fleet):
    session, (gate, _) = fleet.ready(), fleet.gate()
    fleet.send(session, f"hold {gate}")
    fleet.wait(session, "working")
    world.cli("session", "send", session.id, "next")
    until(lambda: keepers(world))
    kill_tmux(fleet)
    assert fleet.wait(session, "stopped") and list_windows(fleet.site.tmux) == {}
    world.cli("session", "restart", "--all")
    assert world.cli("session", "continue", "--all")[0]["session_id"] == session.id
    assert fleet.taken(session, 3) == [f"hold {gate}", AFTER_INTERRUPTION, "next"]


def test_text_is_whole_where_the_locale_is_not_utf8(world, fleet):
    turn_off_admin(world)
    env, name, text = {"LANG": "C", "LC_ALL": "C"}, "修复 café", "naïve 🐛 «ок»"
    repo = fleet.site.repo("répo")
    options = ("--name", name, "--repo-path", repo, "--worktree-branch", "größe", "--prompt", text)
    made = world.cli("session", "create", "--agent", "standin", *options, env=env)
    assert (made["name"], made["worktrees"][0]["branch"]) == (name, "größe")
    world.cli("session", "send", name, "-", stdin=f"2 {text}", env=env)  # The keeper sends it.
    terminal = Terminal(world, [BIN / "thurbox"], env=env)
    terminal.wait_for(name, "répo", f"reply: 2 {text}")
    terminal.type(f"\r3 {text}\r")
    assert fleet.taken(fleet.session(made["id"]), 3) == [text, f"2 {text}", f"3 {text}"]
