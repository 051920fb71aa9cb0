"""Starting a session in another's checkout, and moving one there."""

import pytest

from tests.support.site import hidden_site
from thurbox.errors import ThurboxError, UsageError
from thurbox.ops.actions.creating import fork_session
from thurbox.ops.actions.prompts import send
from thurbox.ops.checkouts import checkpoints
from thurbox.ops.prompts import sending
from thurbox.ops.prompts.waiting import wait_for_state
from thurbox.ops.refs import live_sessions
from thurbox.ops.review.reverting import revert
from thurbox.ops.sessions import moving
from thurbox.ops.sessions.deletion import delete_session
from thurbox.ops.sessions.naming import rename_session
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.sessions.running import stop_session
from thurbox.ops.sessions.trash import purge
from thurbox.ops.sessions.trust import trust_project
from thurbox.ops.state.turns import turns
from thurbox.ops.tasks.lifecycle import create_task, run_task
from thurbox.store.locks import TICK_LOCK
from thurbox.store.worktrees import worktrees_of


def refused(match, kind=ThurboxError):
    return pytest.raises(kind, match=match)


def move(team, session, checkout, core=None, text="look"):
    number = turns(session.id).started + 1
    send(core or team.core, team.fresh(session), text, checkout=checkout)
    wait_for_state(team.core, team.fresh(session), ("done",), 30)
    return team.until(session, lambda row: turns(row.id).ended >= number)


def test_a_guest_gets_the_folder_and_no_worktree_branch_or_setup(remote_team):
    team, site = remote_team, remote_team.site
    site.commit(team.repo, {".thurbox.toml": 'setup = "echo ran >>$HOME/setups"'})
    trust_project(team.core, team.repo, site.name)
    coder = team.ready(name="coder", worktree_branch="work")
    before = [site.git(team.repo, *args) for args in (["worktree", "list"], ["branch"])]
    guest = team.ready(checkout="coder", repo_path=None)
    rename_session(team.core, team.turn(guest, "review it"), "a new name")

    assert (team.launch(guest)["cwd"], guest.guest_of) == (coder.cwd, coder.id)
    assert worktrees_of(guest) == []
    assert [site.git(team.repo, *args) for args in (["worktree", "list"], ["branch"])] == before
    assert site.read(f"{site.home}/setups") == "ran\n"


def test_no_session_loses_its_folder_to_the_deletion_of_another(team):
    coder = team.ready(name="coder", worktree_branch="work")
    team.site.write(f"{coder.cwd}/draft", "mine")
    first, second = (team.ready(checkout="coder") for _ in range(2))
    assert team.environment(first)["THURBOX_BRANCH"] == "work"
    assert delete_session(team.core, first, force=True).removed_worktrees == []
    purge(team.core, [team.fresh(first)])
    assert delete_session(team.core, coder, force=True).removed_worktrees == []
    team.restart(second)
    assert team.launch(second, 2)["cwd"] == coder.cwd
    assert team.site.read(f"{coder.cwd}/draft") == "mine"


def test_the_setting_governs_agents_at_every_call_and_never_the_operator(team):
    lead = team.ready(name="lead", worktree_branch="lead")
    with refused('share_checkouts is "off"'):
        team.child(lead, checkout="self")
    assert team.start(checkout="lead").guest_of == lead.id
    team.share("on")
    assert team.child(lead, checkout="self").cwd == lead.cwd
    team.share("off")
    with refused('share_checkouts is "off"'):
        team.child(lead, checkout="self")


def test_an_agent_names_itself_or_a_session_it_started_and_never_a_path(team):
    team.share("on")
    lead, stranger = team.ready(), team.ready(name="stranger", worktree_branch="other")
    coder = team.child(lead, name="coder", worktree_branch="work")
    reviewer = team.child(lead, name="reviewer", checkout="coder")
    assert team.child(lead, checkout="reviewer").guest_of == reviewer.guest_of == coder.id
    with refused("stranger is neither"):
        team.child(lead, checkout=stranger.id)
    with refused("never a path", UsageError):
        team.child(lead, checkout=coder.cwd)
    with refused("only inside a session", UsageError):
        team.start(checkout="self")
    with refused("makes no worktree", UsageError):
        team.start(checkout="coder", worktree_branch="more")


def test_a_path_inside_a_worktree_counts_as_sharing_it(team):
    lead, stranger = team.ready(), team.ready(name="stranger", worktree_branch="other")
    coder = team.turn(team.child(lead, worktree_branch="work"), "hello")
    team.site.write(f"{coder.cwd}/src/a", "")
    (link := team.world.home / "link").symlink_to(f"{coder.cwd}/src")
    for way in ({"repo_path": str(link)}, {"add_dir": [coder.cwd]}):
        with refused('share_checkouts is "off"'):
            team.child(lead, **way)
    with refused('share_checkouts is "off"'):
        fork_session(team.inside(lead), coder)
    assert team.child(lead, repo_path=coder.cwd, worktree_branch="own").guest_of is None
    team.share("on")
    guest = team.child(lead, repo_path=str(link))
    assert (guest.cwd, guest.guest_of) == (f"{coder.cwd}/src", coder.id)
    with refused("stranger is neither"):
        team.child(lead, repo_path=stranger.cwd)
    assert team.start(repo_path=stranger.cwd).guest_of == stranger.id


def test_it_is_refused_while_the_owner_works_except_for_itself(team):
    team.share("on")
    lead = team.ready(name="lead", worktree_branch="lead")
    coder = team.child(lead, name="coder", worktree_branch="work")
    team.busy(lead)
    finish = team.busy(coder)
    with refused("coder is working"):
        team.child(lead, checkout="coder")
    assert team.child(lead, checkout="self").cwd == lead.cwd
    finish()
    assert team.child(lead, checkout="coder").cwd == coder.cwd


def test_it_is_refused_across_hosts(team):
    box = hidden_site(team.world)
    here = team.ready(name="here", worktree_branch="here")
    team.start(name="there", agent="shell", host=box.name, repo_path=box.repo())
    with refused("across hosts"):
        team.start(checkout="here", host=box.name, repo_path=None)
    with refused("across hosts"):
        send(team.core, here, "look", checkout="there")


def test_a_guest_of_several_repositories_gets_them_all(team):
    coder = team.ready(name="coder", worktree_branch="work", add_repo=[team.site.repo("lib")])
    guest = team.ready(checkout="coder")
    links = team.site.sh('for l in *; do (cd "$l" && pwd -P); done', guest.workspace).split()
    assert sorted(links) == sorted(row.worktree_path for row in worktrees_of(coder))


def test_a_task_lands_where_it_was_asked_for_and_the_setting_is_read_again(team):
    team.share("on")
    lead = team.ready()
    coder = team.child(lead, name="coder", worktree_branch="work")
    request = SessionRequest(checkout="coder", agent="claude", prompt="review")
    task = create_task(team.inside(lead), request).task
    rename_session(team.core, team.wait_ready(coder), "former")
    team.child(lead, name="coder", worktree_branch="impostor")
    team.share("off")
    with refused('share_checkouts is "off"'):
        run_task(team.inside(lead), task.id)
    assert len(live_sessions()) == 3
    team.share("on")
    run_task(team.inside(lead), task.id)
    assert (live_sessions()[-1].cwd, worktrees_of(live_sessions()[-1])) == (coder.cwd, [])


def test_a_move_keeps_the_conversation_and_its_own_worktree_and_bars_earlier_reverts(team):
    coder = team.ready(name="coder", worktree_branch="work")
    child = team.turn(team.ready(name="child", worktree_branch="own"), "remember")
    team.site.write(f"{child.cwd}/notes", "kept")
    earlier = checkpoints.list_checkpoints(team.core, child)[-1]
    moved = move(team, child, "coder")

    assert (moved.cwd, moved.guest_of) == (coder.cwd, coder.id)
    assert team.launch(child, 2)["cwd"] == coder.cwd
    assert f"--resume {child.agent_session_id}" in team.argv(child, 2)
    assert "move" in [row.kind for row in checkpoints.history(child.id)]
    with refused("has moved"):
        revert(team.core, moved, earlier.id)
    home = move(team, child, "child")
    assert (home.cwd, home.guest_of, team.site.read(f"{home.cwd}/notes")) == (
        child.cwd,
        None,
        "kept",
    )


def test_a_move_right_after_a_turn_does_not_wait_for_a_tick(team):
    team.ready(name="coder", worktree_branch="work")
    with team.core.lock(TICK_LOCK).held():
        child = team.ready(worktree_branch="own")
        team.deliver(child, "hello")
        send(team.core, team.wait(child, "done"), "look", checkout="coder")
    assert team.fresh(child).cwd != child.cwd


def test_a_moved_guest_reverts_only_what_its_own_turns_changed(team, monkeypatch):
    monkeypatch.setattr(checkpoints, "PATIENCE_SECONDS", 60)  # However busy the machine is.
    coder = team.ready(name="coder", worktree_branch="work")
    child = move(team, team.ready(worktree_branch="own"), "coder")
    start = checkpoints.list_checkpoints(team.core, child)[-1]
    team.site.write(f"{coder.cwd}/owners", "")
    gate = f"{team.site.home}/gate"
    sending.send(team.core, team.wait_ready(child), f"HOLD {gate}")
    team.wait(child, "working")
    team.site.write(f"{coder.cwd}/guests", "")
    team.site.write(gate, "")
    assert revert(team.core, team.wait(child, "done"), start.id).files == ["guests"]
    assert team.site.git(coder.cwd, "status", "--porcelain") == "?? owners"


def test_a_move_is_refused_for_a_busy_child_a_stranger_and_another_repository(team):
    team.share("on")
    lead = team.ready(name="lead", worktree_branch="lead")
    child, stranger = team.child(lead, name="child"), team.ready(name="stranger")
    team.ready(name="elsewhere", repo_path=team.site.repo("lib"))
    finish = team.busy(child)
    with refused("child is busy"):
        move(team, child, "self", team.inside(lead))
    finish()
    with refused("only a session that it started"):
        move(team, stranger, "self", team.inside(lead))
    with refused("not of child's repository"):
        move(team, child, "elsewhere")
    team.press(child, "h")
    team.wait_for_text(child, "❯ h")
    with refused("half-typed"):
        move(team, child, "lead")
    assert (team.fresh(child).cwd, sending.list_prompts(team.core, child)) == (team.repo, [])
    stop_session(team.core, child)
    assert move(team, child, "self", team.inside(lead)).cwd == lead.cwd


def test_a_move_is_refused_while_the_child_has_background_work(fleet):
    fleet.add_agent("resumer", resume_args=["--resume", "x"])
    fleet.shell(name="coder", worktree_branch="work")
    child = fleet.ready(agent="resumer")
    fleet.turn(child, "sh sleep 600 >/dev/null 2>&1 &")
    with refused("background work"):
        send(fleet.core, fleet.fresh(child), "look", checkout="coder")
    with refused("would lose its conversation"):
        send(fleet.core, fleet.ready(), "look", checkout="coder")


def test_a_move_that_cannot_launch_changes_nothing(team, monkeypatch):
    team.ready(name="coder", worktree_branch="work")
    child = team.turn(team.ready(), "hello")

    def failing(*_):
        raise ThurboxError("no launch")

    monkeypatch.setattr(moving, "relaunch", failing)
    with refused("no launch"):
        move(team, child, "coder")
    assert (team.fresh(child).cwd, team.fresh(child).guest_of) == (team.repo, None)


def test_a_branch_names_its_session_and_is_free_once_that_is_deleted(team):
    coder = team.start(name="coder", worktree_branch="work")
    with refused("by session coder.*--checkout"):
        team.start(worktree_branch="work")
    delete_session(team.core, coder)
    assert worktrees_of(team.start(worktree_branch="work"))[0].branch == "work"


def test_a_guest_has_its_owners_names_for_folders_and_takes_none_home(team):
    team.site.sh("mkdir notes")
    folders = {"add_repo": [team.site.repo("lib")], "add_dir": [f"{team.site.home}/notes"]}
    team.ready(name="coder", **folders)
    guest = move(team, team.ready(name="child", worktree_branch="own"), "coder")
    assert sorted(team.site.host.list_dir(guest.workspace)) == ["app", "lib", "notes"]
    assert move(team, guest, "child").extra_dirs == []
    with refused("no worktree of its own"):
        move(team, team.ready(name="homeless", checkout="child", repo_path=None), "homeless")
