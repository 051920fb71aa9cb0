"""A lead and its workers, through thurbox-cli alone."""

import json
from contextlib import suppress

import psutil
import pytest

from tests.support.admin import turn_off_admin
from tests.support.fleet import keepers
from tests.support.terminal import Terminal
from tests.support.waiting import until
from tests.support.world import BIN
from thurbox.ops import mailbox
from thurbox.ops.sessions.deletion import delete_session
from thurbox.store.mail import Message
from thurbox.store.prompts import Prompt
from thurbox.tmux.windows import list_windows


def brief(lead, result):
    report = f"thurbox-cli message send --to '{lead}' --kind result --body {result}"
    return f"sh echo work >result.txt\n{report}"


def test_the_run_loop_needs_no_workaround_and_no_dashboard(world, fleet):
    site = fleet.site
    clone = f"{site.home}/clone"
    site.run("git", "clone", "-q", fleet.repo, clone)
    newest = site.commit(fleet.repo, {"new.txt": "the clone has not fetched this\n"})
    lead = fleet.ready(name="Run the release")

    def as_lead(*args):
        return world.cli(*args, "--json", env={"THURBOX_SESSION": lead.id})

    name = "Add a licence header"
    where = ("--repo-path", clone, "--worktree-branch", "chore/header", "--base-branch", "main")
    worker = as_lead(
        "session", "create", "--name", name, *where, "--agent", "standin", "--parent", lead.id
    )
    assert site.git(worker["worktrees"][0]["worktree_path"], "rev-parse", "HEAD") == newest
    as_lead("session", "send", name, brief(lead.name, "NOT_APPLICABLE"))
    assert fleet.taken(lead, 1) == [mailbox.WAKE_UP]
    (result,) = as_lead("message", "inbox", "--for", lead.id, "--claim")
    assert (result["from_session_id"], result["body"]) == (worker["id"], "NOT_APPLICABLE")
    assert as_lead("session", "wait", name)["state"] == "done"
    assert [s["id"] for s in as_lead("session", "list", "--parent", lead.id)] == [worker["id"]]
    assert "reply:" in as_lead("session", "capture", worker["id"], "--lines", 400)["output"]
    assert as_lead("session", "restart", worker["id"])["restarted"]
    assert as_lead("session", "delete", worker["id"], "--force")["removed_worktrees"] == [
        worker["cwd"]
    ]
    assert as_lead("session", "restore", worker["id"])["restored"]
    assert site.read(f"{worker['cwd']}/result.txt") == "work\n"


@pytest.mark.thorough
def test_twenty_workers_report_once_each_although_the_dashboard_and_keeper_are_killed(world, fleet):
    lead = fleet.command("cat", name="lead")
    turn_off_admin(world)
    dashboard = Terminal(world, [BIN / "thurbox"])
    dashboard.wait_for("lead")
    request = {"repo_path": fleet.repo, "agent": "standin", "worktree": True, "parent": "lead"}
    workers = world.cli("session", "create", "--batch", "-", stdin=f"{json.dumps(request)}\n" * 20)
    held, release = fleet.gate()
    for number, worker in enumerate(workers):
        fleet.send(fleet.session(worker["id"]), f"hold {held}")
        fleet.send(fleet.session(worker["id"]), brief("lead", number))
    release()

    until(lambda: Message.select().count() >= 2 and keepers(world), timeout=90)
    (app,) = [p for p in world.processes() if p.pid == int(dashboard.value("pane_pid"))]
    app.kill()
    until(lambda: Message.select().count() >= 8, timeout=90)
    for keeper in keepers(world):
        with suppress(psutil.NoSuchProcess):  # The work may all be done by now.
            keeper.kill()
    until(lambda: Message.select().count() >= 20, timeout=90)
    until(lambda: not Prompt.select().where(Prompt.open).exists(), timeout=90)

    results = world.cli("message", "inbox", "--for", "lead", "--claim")
    assert sorted(int(message["body"]) for message in results) == list(range(20))
    for number, worker in enumerate(workers):
        assert fleet.site.turns(worker["id"]) == [f"hold {held}", brief("lead", number)]
        delete_session(fleet.core, fleet.session(worker["id"]), force=True)
    assert list_windows(fleet.site.tmux).keys() == {lead.id}
    assert not list(world.data_dir.glob("worktrees/*"))
