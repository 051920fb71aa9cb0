"""The merge queue: the base moves only to a commit that passed."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import repos
from tests.support.fleet import killed_at
from tests.support.waiting import until
from thurbox.errors import ThurboxError
from thurbox.model import QueueStatus
from thurbox.ops.review import check
from thurbox.ops.review.approval import Wish, approve, approve_all, reverse_landing, wait_for
from thurbox.ops.review.queue import entries
from thurbox.ops.review.queue.checking import output_of
from thurbox.ops.review.sync import sync
from thurbox.ops.review.undo import undo
from thurbox.ops.sessions import deletion
from thurbox.ops.sessions.trust import trust_project
from thurbox.store.locks import KEEPER_LOCK
from thurbox.store.merge_queue import QueueEntry, open_entries
from thurbox.store.sessions import Attention

NO_BAD_FILE = "! ls bad* 2>/dev/null"
# It says that it has begun, and goes on once the test lets it.
GATED = "echo begun; touch ~/begun; until [ -e ~/go ]; do sleep 0.02; done"


def with_check(desk, command, **more):
    """Each run of the check is counted."""
    desk.site.write(f"{desk.site.home}/runs", "")
    keys = {"check": f"echo >>~/runs; {command}", **more}
    text = "".join(f"{key} = '{value}'\n" for key, value in keys.items())
    desk.site.commit(desk.repo, {".thurbox.toml": text})
    trust_project(desk.core, desk.repo, desk.site.name)


def runs(desk):
    return desk.site.read(f"{desk.site.home}/runs").count("\n")


def sessions_with(desk, *files):
    """A session for each file, which it has added."""
    made = [desk.session(name) for name in files]
    for session in made:
        desk.site.write(f"{session.cwd}/{session.name}", "x\n")
    return made


def land(desk, sessions, how="merge"):
    outcomes = approve_all(desk.core, sessions, Wish(how))
    return {each.session_name: each.status for each in outcomes}


def needing_you():
    return [attention.reason for attention in Attention.select()]


def landed(desk):
    """What the main checkout has beyond its start. It has nothing uncommitted."""
    assert desk.sh(desk.repo, "git status -s") == ""
    return set(desk.sh(desk.repo, "ls").split()) - {"a.txt", "b.txt"}


@pytest.fixture
def meanwhile(any_desk):
    """Runs something on a thread, and returns its future once a gated check has begun."""
    site = any_desk.site
    with ThreadPoolExecutor(1) as pool:

        def start(*call):
            future = pool.submit(*call)
            until(lambda: future.done() or site.exists(f"{site.home}/begun"))
            return future

        yield start
        site.sh("touch go")


def test_a_batch_is_checked_once_moves_the_base_once_and_is_undone_one_by_one(any_desk):
    desk = any_desk
    with_check(desk, "test -e build/tool", prepare="mkdir -p build", setup="touch build/tool")
    sessions = sessions_with(desk, "one", "two", "three")
    desk.sh(sessions[0], "sed -i.bak 1s/1/one/ a.txt; rm a.txt.bak")
    desk.sh(sessions[1], "sed -i.bak 20s/20/twenty/ a.txt; rm a.txt.bak")
    desk.sh(desk.repo, "chmod 600 a.txt; echo x >one")
    before, moves = desk.state(desk.repo, *sessions), desk.sh(desk.repo, "git reflog main")
    assert set(land(desk, sessions).values()) == {"landed"}
    assert (runs(desk), landed(desk)) == (1, {"one", "two", "three"})
    assert desk.sh(desk.repo, "git reflog main").count("\n") == moves.count("\n") + 1
    for session in reversed(sessions):
        undo(desk.core, session)
    assert desk.state(desk.repo, *sessions) == before
    assert desk.sh(desk.repo, "ls -l a.txt").startswith("-rw-------")
    land(desk, sessions)
    assert runs(desk) == 1  # The same tree has passed already.


@pytest.mark.parametrize("place", [0, 2, 4])
def test_a_failing_batch_is_halved_to_its_culprit_and_the_rest_land(desk, place):
    with_check(desk, NO_BAD_FILE)
    names = ["bad" if number == place else f"good{number}" for number in range(5)]
    sessions = sessions_with(desk, *names)
    statuses = land(desk, sessions, "squash")
    assert statuses == {name: "failed" if name == "bad" else "landed" for name in names}
    assert landed(desk) == set(names) - {"bad"} and runs(desk) <= 5
    assert [(each.session_id, each.output) for each in entries.list_entries()] == [
        (sessions[place].id, "bad")
    ]
    assert "fails with this work merged" in needing_you()[0]
    assert desk.sh(sessions[place], "git status -s") == "?? bad"


def test_a_failed_check_lands_only_when_it_is_overridden(desk):
    with_check(desk, NO_BAD_FILE)
    for session in (*sessions_with(desk, "bad"), desk.plain()):
        if session.cwd == desk.repo:
            desk.turn(session, "touch bad-in-place")
        old = repos.head(desk.site, desk.repo)
        with pytest.raises(ThurboxError, match=r"nothing landed \(--no-check .*: bad"):
            approve(desk.core, session, "merge")
        assert repos.head(desk.site, desk.repo) == old
        approve(desk.core, session, "merge", check=False)
    assert (landed(desk), needing_you()) == ({"bad", "bad-in-place"}, [])


def test_of_two_that_pass_alone_and_fail_together_the_later_is_turned_back(desk):
    with_check(desk, "! test -e left -a -e right")
    assert land(desk, sessions_with(desk, "left", "right")) == {"left": "landed", "right": "failed"}


def test_a_conflict_with_work_that_is_turned_back_is_none(desk):
    with_check(desk, NO_BAD_FILE)
    sessions = sessions_with(desk, "bad", "rival", "late")
    for session in sessions:
        desk.sh(session, f"echo {session.name} >b.txt")
    assert land(desk, sessions) == {"bad": "failed", "rival": "landed", "late": "conflict"}
    assert "conflicts with main in b.txt" in needing_you()[1]


@pytest.mark.parametrize("count", [1, 3])
def test_a_flaky_check_blames_nobody(desk, count):
    with_check(desk, "test $(wc -l <~/runs) -gt 1")
    outcomes = approve_all(desk.core, sessions_with(desk, *"xyz"[:count]), Wish("merge"))
    assert all(each.approved and "failed once" in each.notes[0] for each in outcomes)
    assert landed(desk) == set("xyz"[:count])


def test_a_base_that_fails_by_itself_blames_nobody_and_can_be_repaired(desk):
    desk.site.commit(desk.repo, {"bad-base": ""})
    with_check(desk, NO_BAD_FILE)
    good, bad, repair = sessions_with(desk, "good", "bad", "repair")
    desk.sh(repair, "rm bad-base")
    assert land(desk, [good]) == {"good": "failed"}
    assert "main fails `" in needing_you()[0] and "by itself" in needing_you()[0]
    assert land(desk, [good, bad, repair]) == {
        "good": "landed",
        "bad": "failed",
        "repair": "landed",
    }


def test_a_base_that_fails_costs_a_few_checks_however_many_wait(desk):
    desk.site.commit(desk.repo, {"bad-base": ""})
    with_check(desk, NO_BAD_FILE)
    sessions = sessions_with(desk, "bad", "repair", *"cdefgh")
    desk.sh(sessions[1], "rm bad-base")
    assert set(land(desk, [sessions[0], *sessions[2:]]).values()) == {"failed"}
    assert runs(desk) == 7  # All, two halves, the base, and three alone.
    assert "by itself; land a repair first" in needing_you()[1]
    # The failure names the file that this one changes.
    assert land(desk, sessions[:6]) == {
        "bad": "failed",
        **dict.fromkeys(("repair", *"cdef"), "landed"),
    }


def test_the_user_commits_and_the_agent_goes_on_during_a_check(any_desk, meanwhile):
    desk = any_desk
    with_check(desk, GATED)
    session, other = sessions_with(desk, "work", "other")
    approval = meanwhile(approve, desk.core, session, "merge")
    [entry] = entries.list_entries()
    assert (entry.status, output_of(desk.core, entry)) == ("checking", "begun")
    desk.sh(session, "echo later >work; git commit -qam later")
    desk.site.commit(desk.repo, {"mine": "m\n"})
    desk.sh(other, "git add .; git commit -qm other")
    assert sync(desk.core, other).commits == 1
    desk.site.sh("touch go")
    assert approval.result().approved
    assert (runs(desk), landed(desk), desk.sh(desk.repo, "cat work")) == (2, {"mine", "work"}, "x")
    assert "the commit stays" in undo(desk.core, session).notes[0]


def test_a_cancel_in_mid_check_ends_it_and_the_others_land(any_desk, meanwhile):
    desk = any_desk
    with_check(desk, f"test ! -e slow || {{ {GATED}; }}")
    sessions = sessions_with(desk, "quick", "slow")
    statuses = meanwhile(land, desk, sessions)
    entries.cancel(desk.core, sessions[1])
    assert statuses.result() == {"quick": "landed", "slow": "cancelled"}
    assert (landed(desk), needing_you()) == ({"quick"}, [])
    assert desk.sh(sessions[1], "git status -s") == "?? slow"


def test_a_check_that_hangs_is_ended(desk, monkeypatch):
    with_check(desk, "test ! -e slow || sleep 600")
    monkeypatch.setattr(check, "CHECK_SECONDS", 0)
    [session] = sessions_with(desk, "slow")
    with pytest.raises(ThurboxError, match="stopped after 0 minutes"):
        approve(desk.core, session, "merge")
    assert not [each for each in desk.site.world.processes() if each.name() == "sleep"]


def test_an_edit_in_the_way_turns_back_only_the_work_that_meets_it(desk):
    sessions = sessions_with(desk, "one", "two")
    desk.sh(desk.repo, "echo mine >one")
    assert land(desk, sessions) == {"one": "failed", "two": "landed"}


def test_stacked_work_waits_for_what_it_is_built_on(desk):
    [below] = sessions_with(desk, "below")
    desk.sh(below, "git add .; git commit -qm below")
    above = desk.session("above", base="below")
    desk.sh(above, "echo x >above")
    assert set(land(desk, [above, below], "squash").values()) == {"landed"}
    assert landed(desk) == {"above", "below"}


def test_queued_work_lands_with_nobody_waiting_even_if_its_session_is_deleted(desk, world):
    with_check(desk, "true")
    kept, undone = sessions_with(desk, "kept", "undone")
    outcomes = approve_all(desk.core, [kept, undone], Wish("merge"), wait=False)
    assert approve(desk.core, kept, "merge", wait=False).entry_id == outcomes[0].entry_id
    with desk.core.lock(KEEPER_LOCK).held():
        undo(desk.core, undone)
        deletion.delete_session(desk.core, kept, force=True)
    world.cli("session", "list")
    until(lambda: QueueEntry.get_by_id(outcomes[0].entry_id).status == QueueStatus.LANDED)
    wait_for(desk.core, outcomes)
    assert ([each.status for each in outcomes], landed(desk)) == (["landed", "cancelled"], {"kept"})


@pytest.mark.parametrize(
    ("step", "after"),
    [
        ("checking:_key", True),
        ("outcomes:advance_branch", False),
        ("outcomes:advance_branch", True),
        ("outcomes:_record_landing", True),
    ],
)
@pytest.mark.thorough
def test_after_a_kill_the_next_call_of_any_kind_has_the_work_land_once(desk, world, step, after):
    with_check(desk, NO_BAD_FILE)
    sessions_with(desk, "one", "two", "bad")
    start, verb = repos.head(desk.site, desk.repo), "review approve one two bad --squash"
    with desk.core.lock(KEEPER_LOCK).held():
        killed_at(world, f"thurbox.ops.review.queue.{step}", *verb.split(), after=after)
    world.cli("session", "list")
    until(lambda: not open_entries())
    assert [each.status for each in QueueEntry.select()] == ["landed", "landed", "failed"]
    assert landed(desk) == {"one", "two"}
    assert desk.sh(desk.repo, f"git rev-list --count {start}..main") == "2"


def test_one_landing_among_several_is_taken_out_by_a_commit(any_desk):
    desk = any_desk
    repos.push(desk.site, desk.with_remote(), {"theirs": "t\n"})
    first, second = sessions_with(desk, "first", "second")
    land(desk, [first, second])
    with pytest.raises(ThurboxError, match=r"undo the merge of second first; or .* --revert"):
        undo(desk.core, first)
    reverse_landing(desk.core, first)
    assert landed(desk) == {"second", "theirs"}
    assert desk.sh(desk.repo, "git log -1 --format=%s").startswith('Revert "')
    with pytest.raises(ThurboxError, match="nothing in its base"):
        reverse_landing(desk.core, first)
    assert undo(desk.core, first).step == "reversal"
    assert landed(desk) == {"first", "second", "theirs"}


def test_a_failed_check_in_one_repository_lands_in_none(desk):
    library = desk.site.repo("lib", files={".thurbox.toml": f"check = '{NO_BAD_FILE}'"})
    trust_project(desk.core, library)
    with_check(desk, "true")
    session = desk.session("work", library)
    desk.sh(session, "echo x >work")
    desk.sh(session.folders[1], "echo x >bad")
    before = desk.state(desk.repo, library)
    assert land(desk, [session]) == {"work": "failed"}
    assert desk.state(desk.repo, library) == before
    desk.sh(session.folders[1], "mv bad good")
    assert land(desk, [session]) == {"work": "landed"}
    assert (landed(desk), desk.sh(library, "cat good")) == ({"work"}, "x")
