"""The branches that only macOS takes, beside those for Linux where both must agree."""

import sys

import pytest

from tests.support import macos
from tests.support.fleet import Fleet, processes
from tests.support.site import hidden_site
from tests.support.waiting import until
from thurbox.hosts.jobs import has_jobs
from thurbox.hosts.local import LocalHost
from thurbox.hosts.ports import listening_ports
from thurbox.hosts.process_table import process_table
from thurbox.ops.checkouts.repositories import locate, nearby_repositories
from thurbox.ops.runtime import notify
from thurbox.ops.sessions.deletion import delete_session
from thurbox.ops.sessions.trust import trust_project
from thurbox.store.sessions import Project
from thurbox.tmux.windows import list_windows

# Starts `sleep` for each argument, in the way that the argument names.
PARENT = """
import subprocess, sys
ways = {
    "server": dict(args=["sleep", "7101"], process_group=0),
    "command": dict(args=["sleep", "7101"], start_new_session=True),
    "orphan": dict(args="sleep 7101 &", shell=True, process_group=0),
}
child = subprocess.Popen(**ways[sys.argv[1]])
if sys.argv[1] == "orphan":
    child.wait()
print("started", flush=True)
sys.stdin.read()
"""


@pytest.fixture
def mac(world):
    macos.install_programs(world)
    site = hidden_site(world)
    assert site.host.system == "Darwin"
    return site


@pytest.fixture(params=["local", "exec", "mac"])
def site(request, world):
    if request.param == "exec":
        return hidden_site(world)
    return request.getfixturevalue(request.param)


def test_an_mcp_server_is_no_job_but_a_command_and_an_orphan_are(site):
    """Codex gives each MCP server a process group, and each command a session."""
    fleet, busy = Fleet(site), {}
    for way in ("server", "command", "orphan"):
        session = fleet.command(sys.executable, "-IS", "-c", PARENT, way)
        fleet.wait_for_text(session, "started")
        pid = list_windows(site.tmux)[session.id].pid
        busy[way] = has_jobs(site.host, pid, detaches=True)
    assert busy == {"server": False, "command": True, "orphan": True}


def test_a_process_is_described(site):
    fleet = Fleet(site)
    session = fleet.command("sleep", "7102")
    pid, table = list_windows(site.tmux)[session.id].pid, process_table(site.host)
    until(lambda: table.command_line(pid) == "sleep 7102")
    living = table.living()
    assert living[pid].session == pid
    assert 0 <= living[pid].started - living[living[pid].parent].started < 100
    can_tell = site.host.is_local or site.host.system == "Linux"
    assert table.environment(pid).get("THURBOX_SESSION") == (session.id if can_tell else None)


def test_deleting_ends_a_daemon_but_not_a_program_that_only_names_the_session(site):
    fleet = Fleet(site)
    detach = "import os; os.fork() or (os.setsid(), os.execlp('sleep', 'sleep', '7103'))"
    session = fleet.command("sh", "-c", '"$@"; exec cat', "sh", sys.executable, "-ISc", detach)
    words = ["sh", "-c", "sleep 7104; :", f"THURBOX_SESSION={session.id}"]
    bystander = fleet.world.start(words)
    until(lambda: processes(fleet.world, "sleep 7103", "sleep"))
    delete_session(fleet.core, session, force=True)
    assert not processes(fleet.world, "sleep 7103")
    assert bystander.poll() is None


def test_files_and_free_space_on_a_mac(mac):
    path = f"{mac.home}/file"
    mac.host.write(path, b"0123")
    assert [mac.host.read(path, 1, limit) for limit in (0, 2, None)] == [b"", b"12", b"123"]
    assert mac.host.free_bytes(mac.home) == 139574208 * 1024


def test_listening_ports_come_from_netstat(mac, core, monkeypatch):
    monkeypatch.setattr(LocalHost, "system", "Darwin")
    assert listening_ports(mac.host) == listening_ports(core.host()) == {20010, 20011, 20012}


def test_a_notification_reaches_osascript_as_arguments(world, core, monkeypatch):
    said = world.root / "said"
    (world.bin / "osascript").write_text(f"#!/bin/sh\nprintf '%s\\0' \"$@\" >{said}\n")
    (world.bin / "osascript").chmod(0o755)
    monkeypatch.setattr(sys, "platform", "darwin")
    notify.to_desktop(core, notify.Notice("id", "done", '-e "title"', "<body> \\", ""))
    option, script, *rest = said.read_text().split("\0")[:-1]
    assert (option, rest) == ("-e", ["--", '-e "title"', "<body> \\"])
    assert script.startswith("on run")


def test_where_case_is_ignored_each_spelling_is_the_same_project(fleet, monkeypatch):
    home, core = fleet.site.home, fleet.core
    repo = fleet.site.repo("Projects/Café", files={"Src/a": "", ".thurbox.toml": 'setup = "true"'})
    trust_project(core, repo)
    macos.ignore_case(monkeypatch, home)
    assert nearby_repositories(core, "local") == [repo, fleet.repo]
    assert locate(core, "local", "~/projects/CAFÉ/src") == (f"{repo}/Src", repo, repo, True)
    for typed in (repo, f"{home}/projects/café", f"{home}/Projects/Cafe\u0301"):
        session = fleet.command("cat", repo_path=typed)
        assert (session.repo_path, session.cwd, session.awaits_trust) == (repo, repo, False)
    assert [project.repos for project in Project.select()] == [[repo]]


def test_where_case_counts_each_spelling_is_its_own_folder(site):
    site.sh("mkdir -p app App")
    expected = ["app", "App" if sys.platform == "linux" else "app"]
    assert [site.host.resolve(f"~/{name}") for name in ("app", "App")] == [
        f"{site.home}/{name}" for name in expected
    ]
