"""The network goes away, and comes back."""

import pytest

from tests.support.creating import create_session
from tests.support.fleet import no_keeper, ticking
from tests.support.waiting import until
from thurbox.errors import HostUnreachable, ThurboxError
from thurbox.hosts import remote
from thurbox.ops.prompts.mail import read_inbox
from thurbox.ops.remote import relay
from thurbox.ops.remote.links import sessions_to_refresh
from thurbox.ops.review.survey import list_reviews
from thurbox.ops.sessions import creation, launch
from thurbox.ops.sessions.deletion import delete_session
from thurbox.ops.sessions.listing import current_object, list_sessions
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.sessions.restore import restore_session
from thurbox.ops.state.observe import mark_unreachable
from thurbox.store.sessions import Phase, Session
from thurbox.tmux.view import ViewConnection
from thurbox.tmux.windows import list_windows

pytestmark = pytest.mark.thorough


def test_state_mail_and_prompts_from_a_gap_mid_turn_all_arrive_once(afar, far, core, monkeypatch):
    monkeypatch.setattr(relay, "PATIENCE_SECONDS", 1)
    lead = create_session(core, SessionRequest(name="lead", agent="shell")).session
    gate, open_gate = afar.gate()
    mail = "thurbox-cli message send --kind result --body"
    turn = (
        f"sh until [ -e {gate} ]; do sleep 0.05; done; "
        f"{mail} one --to lead && {mail} lost --to nobody --no-wake && touch {gate}-passed"
    )
    with ticking(core):
        worker = afar.ready()
        afar.send(worker, turn)
        afar.wait(worker, "working")
        far.link.cut()
        assert "far does not answer" in afar.wait(worker, "unreachable").error
        queued = afar.send(worker, "from the gap")
        open_gate()
        until(lambda: far.exists(f"{gate}-passed"))
        assert (far.turns(worker.id), read_inbox(core, lead)) == ([turn], [])

        far.link.restore()
        afar.prompt(queued, status="confirmed")
        until(lambda: len(far.turns(worker.id)) == 3)
        afar.wait(worker, "done")
    assert far.turns(worker.id)[:2] == [turn, "from the gap"]
    assert [(m.body, m.from_session_id) for m in read_inbox(core, lead)] == [("one", worker.id)]
    (bounced,) = read_inbox(core, worker)
    assert (bounced.kind, "no session matches 'nobody'" in bounced.body) == ("undelivered", True)
    assert not {"exited", "stopped"} & set(afar.states(worker))


def test_a_silent_link_holds_nothing_else_up(afar, far, core, monkeypatch):
    worker = afar.ready()
    with ticking(core):
        until(lambda: not sessions_to_refresh(core, [worker]))
        far.link.freeze()
        # Were any of these to ask the host, it would wait far longer than the test may take.
        monkeypatch.setattr(remote, "ANSWER_SECONDS", 1000)
        monkeypatch.setattr(remote, "CONNECT_SECONDS", 1000)
        here = create_session(core, SessionRequest(command=["true"])).session
        until(lambda: Session.get_by_id(here.id).state == "exited")
        assert [s["state"] for s in list_sessions(core)] == ["idle", "exited"]
        mark_unreachable([worker.id], HostUnreachable("as the tick would, given time"))
        assert current_object(core, worker)["state"] == "unreachable"
        assert afar.send(worker, "later").status == "queued"
        far.link.restore()
        assert afar.taken(worker, 1) == ["later"]


def test_a_silent_link_is_unreachable_but_a_slow_command_is_not(far, monkeypatch):
    far.host.run(["true"])
    monkeypatch.setattr(remote, "ANSWER_SECONDS", 2)
    assert far.host.sh("sleep 2.5; echo slow").text == "slow\n"
    far.link.freeze()
    with pytest.raises(HostUnreachable, match="silent"):
        far.host.run(["true"])


def test_a_delete_in_the_gap_is_finished_afterwards(afar, far, world, core):
    world.configure("settings.toml", "reap_after_secs = 0")
    worker = afar.ready(worktree_branch="topic")
    far.write(f"{worker.cwd}/draft", "kept\n")
    far.link.cut()
    outcome = delete_session(core, worker, force=True)
    assert "reaped when the host is back" in outcome.worktree_errors[0]
    assert list_sessions(core) == []
    assert far.exists(worker.cwd)
    far.link.restore()
    with ticking(core):
        until(lambda: afar.session(worker.id).phase == Phase.TRASHED)
    assert (far.exists(worker.cwd), list_windows(far.tmux)) == (False, {})
    restore_session(core, worker)
    assert far.read(f"{worker.cwd}/draft") == "kept\n"


@pytest.mark.parametrize(
    ("module", "step"), [(creation, "make"), (launch, "write_script"), (launch, "open_windows")]
)
def test_a_cut_mid_create_leaves_one_whole_session_or_nothing(
    afar, far, core, monkeypatch, module, step
):
    real = getattr(module, step)

    def then_cut(*args):
        result = real(*args)
        far.link.cut()
        if step == "open_windows":
            raise HostUnreachable("the answer was lost")
        return result

    options = {"name": "worker", "worktree_branch": "topic", "prompt": "begin"}
    with monkeypatch.context() as patch, pytest.raises(ThurboxError):
        patch.setattr(module, step, then_cut)
        afar.start(**options)
    far.link.restore()
    creating = Session.select().where(Session.phase == Phase.CREATING)
    with ticking(core):
        until(lambda: not creating.exists())
        if step == "open_windows":  # Its agent has begun, so it stays.
            worker = Session.get()
        else:
            assert far.git(afar.repo, "branch", "--list", "topic") == ""
            worker = afar.start(**options)
        afar.wait(worker, "done")
    assert far.turns(worker.id) == ["begin"]
    assert list(list_windows(far.tmux)) == [worker.id]
    assert len(far.git(afar.repo, "worktree", "list").splitlines()) == 2
    assert far.host.list_dir(f"{far.host.data_dir}/launch") == []


def test_a_pane_comes_back_by_itself(afar, far):
    worker, frames = afar.ready(), []
    view = ViewConnection(lambda: far.tmux)
    watch = view.watch(worker.id, frames.append)

    def shown():
        watch.request_frame()
        return frames and frames[-1]

    until(shown)
    far.link.cut()
    until(lambda: not shown())
    far.link.restore()
    until(shown)
    watch.type(b"again\r")
    until(lambda: "reply: again" in "".join(shown().rows))
    view.close()


def test_a_cut_that_another_thread_met_first_shows_all_the_same(afar, far, core, monkeypatch):
    monkeypatch.setattr("thurbox.hosts.remote._FIRST_REST", 60)
    monkeypatch.setattr("thurbox.hosts.remote._LAST_REST", 60)
    with no_keeper(core):
        session = afar.command("cat", worktree=True)
        far.link.cut()
        with pytest.raises(HostUnreachable):
            core.host(session.host).run(["true"])
        assert afar.fresh(session).state == "unreachable"
        assert [entry.status for entry in list_reviews(core)] == ["error"]
