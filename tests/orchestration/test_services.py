"""A project's dev servers, in a session."""

import json
import os
import shlex
import signal
import sys
from functools import partial
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.support.fleet import Fleet, no_keeper, processes, ticking
from tests.support.site import hidden_site
from tests.support.sshd import ssh_site
from tests.support.waiting import until
from thurbox.errors import ThurboxError
from thurbox.hosts import exec as exec_host
from thurbox.hosts.ports import is_free_here
from thurbox.model import EventKind
from thurbox.ops.actions.services import list_services, service_logs, start_service, stop_service
from thurbox.ops.keeper_launch import is_free
from thurbox.ops.sessions import ports
from thurbox.ops.sessions.deletion import delete_session
from thurbox.ops.sessions.listing import current_object
from thurbox.ops.sessions.restore import restore_session
from thurbox.ops.sessions.running import stop_session
from thurbox.ops.sessions.trust import trust_project
from thurbox.store.events import Event, unclaimed_events
from thurbox.store.locks import KEEPER_LOCK
from thurbox.store.pending import pending_work
from thurbox.tmux.windows import list_windows

SERVER = f"{shlex.quote(sys.executable)} -u -m http.server -b 127.0.0.1 $PORT"


@pytest.fixture(autouse=True)
def own_ports(monkeypatch):
    """Tests that run side by side have stores of their own, and would be given the same ports."""
    first = 11000 + os.getpid() % 900 * 10
    monkeypatch.setattr(ports, "PORTS", range(first, first + 10))


def service(name, run, extra=""):
    return f"[[services]]\nname = '{name}'\nrun = {json.dumps(run)}\n{extra}\n"


def project(fleet, text, trust=True):
    fleet.site.write(f"{fleet.repo}/.thurbox.toml", text)
    if trust:
        trust_project(fleet.core, fleet.repo, fleet.site.name)


def statuses(fleet, session):
    return {row["name"]: row["status"] for row in list_services(fleet.core, session)}


def wait_for(fleet, session, **expected):
    until(lambda: statuses(fleet, session) == expected, explain=lambda: statuses(fleet, session))


def log(fleet, session, name):
    return service_logs(fleet.core, session, name)["output"]


def fetch(url):
    try:
        return build_opener(ProxyHandler({})).open(url, timeout=10).read().decode()
    except OSError:
        return None


def test_each_session_serves_its_own_files_and_delete_ends_it_all(world, fleet):
    project(fleet, service("web", f"(setsid sleep 4321 &); {SERVER}"))
    sessions = [fleet.command("cat", worktree_branch=name) for name in "ab"]
    for session in sessions:
        fleet.site.write(f"{session.cwd}/who", session.id)
        (row,) = start_service(fleet.core, session)
        assert row["url"] == f"http://localhost:{session.ports[0]}"
        assert until(lambda url=row["url"]: fetch(f"{url}/who")) == session.id
    first, second = sessions
    until(lambda: "GET /who" in log(fleet, first, "web"))
    assert current_object(fleet.core, first)["services"][0]["status"] == "running"

    assert world.cli("service", "stop", first.id, "web")[0]["status"] == "stopped"
    assert len(processes(world, "4321", "sleep")) == 1
    assert "GET /who" in log(fleet, first, "web")
    assert current_object(fleet.core, first)["state"] == "running"
    delete_session(fleet.core, second, force=True)
    assert not processes(world, "4321") and not processes(world, "http.server")
    assert not [key for key in list_windows(fleet.site.tmux) if second.id in key]


def test_one_that_dies_says_so_until_it_is_started_or_stopped(anywhere):
    project(anywhere, service("api", "echo no database; exit 3", "url = ''"))
    session = anywhere.command("cat", worktree=True)
    start_service(anywhere.core, session, wait=False)
    wait_for(anywhere, session, api="exited")
    assert current_object(anywhere.core, session)["attention"] == "service api exited with code 3"
    assert log(anywhere, session, "api").startswith("no database")
    stop_service(anywhere.core, session)
    assert current_object(anywhere.core, session)["attention"] is None


def test_one_that_dies_is_noticed_with_no_dashboard_keeper_or_call(fleet):
    project(fleet, service("api", "echo $$ >~/pid; exec sleep 4321", "url = ''"))
    session = fleet.command("cat")
    start_service(fleet.core, session, wait=False)
    pid = until(lambda: fleet.site.read_if_there(f"{fleet.site.home}/pid"))
    assert is_free(fleet.core, KEEPER_LOCK)
    os.kill(int(pid), signal.SIGKILL)
    needs_you = until(lambda: Event.get_or_none(kind=EventKind.SESSION_NEEDS_YOU))
    assert needs_you.data["reason"] == "service api exited with code 137"
    until(lambda: not unclaimed_events().exists())  # A keeper has come to announce it.


def test_behind_an_exec_prefix_it_has_an_address_or_says_why_not(world, monkeypatch):
    fleet = Fleet(hidden_site(world))
    project(fleet, service("web", SERVER))
    session = fleet.command("cat")
    fleet.site.write(f"{session.cwd}/large", large := "0123456789" * 50_000)
    (row,) = start_service(fleet.core, session)
    assert str(row["port"]) not in row["url"]  # This host shares the test's network.
    assert until(lambda: fetch(f"{row['url']}/large")) == large
    (forwarder,) = processes(world, "thurbox.hosts.forwarder")
    forwarder.kill()
    until(lambda: statuses(fleet, session) and fetch(f"{row['url']}/README.md") == "hello\n")
    stop_service(fleet.core, session)
    assert is_free_here(urlsplit(row["url"]).port)

    monkeypatch.setattr(exec_host, "_CONNECTORS", {"absent": (), "missing": ()})
    (row,) = start_service(fleet.core, session, wait=False)
    why = "no address: its host has neither absent nor missing"
    assert (row["status"], row["url"], row["problem"]) == ("running", None, why)
    assert current_object(fleet.core, session)["attention"] is None


def test_an_agent_reads_the_log_on_any_host(anywhere):
    project(anywhere, service("web", "echo listening; cat"))
    read = 'until thurbox-cli service logs "$THURBOX_SESSION" web | grep listening; do :; done'
    with ticking(anywhere.core):
        session = anywhere.command("sh", "-c", f"{read}; cat")
        start_service(anywhere.core, session, wait=False)
        anywhere.wait_for_text(session, "listening")


def test_those_that_ran_come_back_and_none_starts_before_setup_has_ended(fleet):
    gate, open_gate = fleet.gate()
    setup = f"setup = 'until [ -e {gate} ]; do sleep 0.05; done; echo installed >~/deps'\n"
    auto = service("auto", "cat ~/deps; echo $PORT; cat", "auto_start = true")
    project(fleet, setup + auto + service("asked", "echo $PORT; cat") + service("never", "cat"))
    with ticking(fleet.core):
        session = fleet.command("cat", worktree=True)
        assert start_service(fleet.core, session, "asked")[0]["status"] == "queued"
        open_gate()
        ran = {"auto": "running", "asked": "running", "never": "stopped"}
        wait_for(fleet, session, **ran)
        until(lambda: log(fleet, session, "auto").split() == ["installed", str(session.ports[0])])
        until(lambda: log(fleet, session, "asked") == str(session.ports[1]))
        reboot = partial(fleet.site.tmux.run, "kill-server")
        for end in (partial(stop_session, fleet.core, session), reboot):
            end()
            wait_for(fleet, session, **dict.fromkeys(ran, "stopped"))
            fleet.restart(session)
            wait_for(fleet, session, **ran)
        stop_service(fleet.core, session, "auto")
        delete_session(fleet.core, session, force=True)
        restore_session(fleet.core, session)
        wait_for(fleet, session, **ran | {"auto": "stopped"})
        assert not pending_work().services


def test_what_an_agent_has_changed_does_not_start_by_itself(fleet):
    fleet.site.commit(fleet.repo, {"serve": "cat\n"})
    project(fleet, service("web", "sh serve", "auto_start = true"))
    with ticking(fleet.core):
        session = fleet.ready(worktree=True)
        wait_for(fleet, session, web="running")
        stop_session(fleet.core, session)
        fleet.site.write(f"{session.cwd}/serve", "cat; true\n")
        fleet.restart(session)
        wait_for(fleet, session, web="held")
        assert "serve has changed" in current_object(fleet.core, session)["attention"]
        assert start_service(fleet.core, session, wait=False)[0]["status"] == "running"


def test_nor_does_a_program_that_an_agent_has_put_in_the_virtual_environment(fleet):
    prepare = "mkdir -p .venv/bin; touch .venv/pyvenv.cfg; ln -s $(command -v cat) .venv/bin/serve"
    fleet.site.commit(fleet.repo, {".gitignore": ".venv\n"})
    web = service("web", "serve", "auto_start = true")
    project(fleet, f"spare_worktrees = 0\nprepare = '{prepare}'\n{web}")
    with ticking(fleet.core):
        session = fleet.ready(worktree=True)
        wait_for(fleet, session, web="running")
        stop_session(fleet.core, session)
        fleet.site.sh("cd .venv/bin; rm serve; echo cat >serve; chmod +x serve", session.cwd)
        fleet.restart(session)
        wait_for(fleet, session, web="held")


def test_nothing_runs_untrusted_and_mistakes_are_named(world, fleet):
    session = fleet.command("cat")
    with pytest.raises(ThurboxError, match="has no services"):
        start_service(fleet.core, session)
    project(fleet, service("web", "exit 7"), trust=False)
    with pytest.raises(ThurboxError, match="not trusted yet"):
        start_service(fleet.core, session)
    project(fleet, service("web", "exit 7"))
    with pytest.raises(ThurboxError, match="no service named 'api'; there are: web"):
        start_service(fleet.core, session, "api")
    assert "service web exited with code 7" in world.refusal("service", "start", session.id)
    for text, problem in (
        (service("a:b", "x"), "letters, digits"),
        (service("a", "x") * 2, "services"),
        (service("a", "x", "url = 'file:///etc'"), "http or https"),
    ):
        with pytest.raises(ThurboxError, match=problem):
            project(fleet, text)


def test_behind_ssh_the_address_is_forwarded_also_after_the_link_was_lost(world):
    with ssh_site(world) as far, no_keeper(world.core):
        fleet = Fleet(far)
        project(fleet, service("web", SERVER))
        session = fleet.command("cat", worktree=True)
        (row,) = start_service(fleet.core, session)
        address = f"{row['url']}/README.md"
        assert str(row["port"]) not in address  # This host shares the test's network.
        assert until(lambda: fetch(address)) == "hello\n"
        far.link.cut()
        until(lambda: fetch(address) is None)
        far.link.restore()
        until(lambda: statuses(fleet, session) and fetch(address))
        stop_service(fleet.core, session)
        assert is_free_here(urlsplit(address).port)
