import os
import sys

import pytest

from tests.support.fleet import killed_at
from tests.support.waiting import until
from thurbox.errors import NotFound, ThurboxError
from thurbox.git import snapshot
from thurbox.ops.checkouts import checkpoints
from thurbox.ops.review import steps
from thurbox.ops.review.approval import approve
from thurbox.ops.review.reading import Review
from thurbox.ops.review.reverting import discard, revert
from thurbox.ops.review.survey import list_reviews
from thurbox.ops.review.sync import sync
from thurbox.ops.review.undo import undo
from thurbox.store.locks import KEEPER_LOCK
from thurbox.store.review import Step

LARGE = "dd if=/dev/zero bs=1048576 count=11 2>/dev/null"


def timeline(session):
    rows = map(checkpoints.checkpoint_object, checkpoints.history(session.id))
    return [(row["kind"], *row["files"]) for row in rows]


def test_prompts_and_turns_are_recorded_and_a_turn_in_progress_is_not_reverted(anywhere, tick_loop):
    session = anywhere.ready(worktree_branch="work")
    path, release = anywhere.gate()
    for text in ("sh echo 1 >one", "sh echo 2 >two", f"hold {path}"):
        anywhere.send(session, text)
    anywhere.taken(session, 3)
    anywhere.wait(session, "working")
    first = checkpoints.history(session.id)[0].id
    with pytest.raises(ThurboxError, match="is working in that folder"):
        revert(anywhere.core, session, first)
    release()
    until(lambda: len(timeline(session)) == 7, explain=lambda: timeline(session))
    turns = [("prompt",), ("turn", "one"), ("prompt",), ("turn", "two"), ("prompt",), ("turn",)]
    assert timeline(session) == [("start",), *turns]
    assert revert(anywhere.core, session, first).files == ["one", "two"]


def test_a_checkpoint_that_fails_holds_no_prompt(fleet, monkeypatch):
    session = fleet.ready()
    monkeypatch.setattr(snapshot, "_HEAD", ("-c", "alias.stall=!sleep 600", "stall"))
    monkeypatch.setattr(checkpoints, "PATIENCE_SECONDS", 0.1)
    assert fleet.send(session, "hello").sent_at
    assert "taking a checkpoint" in fleet.core.paths.log.read_text()


def test_a_checkpoint_touches_no_index_head_stash_or_hook(desk):
    session = desk.plain()
    desk.sh(session, """echo s >>b.txt; git stash -q; echo 1 >>a.txt; git add a.txt; echo 2 >>a.txt
        echo u >u; git init -q nested; git config core.splitIndex true
        for hook in post-index-change reference-transaction; do
            printf '#!/bin/sh\\ntouch ~/hooked' >.git/hooks/$hook; chmod +x .git/hooks/$hook
        done""")  # fmt: skip
    look = "cksum .git/index .git/HEAD .git/logs/HEAD; ls .git; git log --all --oneline"
    before = desk.sh(session, look)
    row = checkpoints.record(desk.core, session, "prompt", "")
    assert desk.sh(session, look) == before
    assert not desk.site.exists(f"{desk.site.home}/hooked")
    found = checkpoints.checkpoint_object(row)
    assert (found["files"], found["left_out"]) == (["a.txt", "u"], ["nested/"])
    assert os.listdir(desk.site.world.root / "tmp") == []


def test_a_checkpoint_holds_what_git_add_would(desk):
    desk.sh(desk.repo, """mkdir d e g; touch d/x e/x g/x f l s; ln -s f k; git add -A
        git commit -qm kinds; git checkout -qb side; echo 1 >s; git commit -qam 1
        git checkout -q main; echo 2 >s; git commit -qam 2""")  # fmt: skip
    session = desk.session()
    desk.turn(session, """git merge side || :; rm -r d e f k l g/x; echo file >d; ln -s g e
        mkdir f; echo in >f/x; echo file >k; ln -s f l; echo n >'*n'; git add -N '[*]n'
        git rm -q --cached b.txt; touch -t 200001010000 a.txt
        echo 1 >.env; git add -f .env""")  # fmt: skip
    recorded = checkpoints.latest(session.id).folders[session.cwd]
    assert recorded["tree"] == desk.sh(session, "git add -A; git write-tree")
    assert recorded["left_out"] == [] and "a.txt" not in recorded["changed"]


def test_a_revert_survives_gc_and_is_itself_reverted(desk):
    session = desk.session()
    desk.turn(session, "echo 1 >>a.txt; mkdir d; echo 1 >d/one; echo s >.env")
    good = desk.state(session)
    start = desk.turn(session, "rm -r b.txt d; ln -s . d; mkdir e; echo 2 >e/two; chmod +x a.txt")
    desk.sh(session, "echo by hand >hand")
    bad = desk.state(session)
    desk.sh(desk.repo, "git gc -q --prune=now")
    outcome = revert(desk.core, session, start)
    assert desk.state(session) == good
    assert not desk.site.exists(f"{session.cwd}/e")
    assert [row[0] for row in timeline(session)[-2:]] == ["saved", "revert"]
    desk.sh(desk.repo, "git gc -q --prune=now")
    revert(desk.core, session, outcome.saved_checkpoint)
    assert desk.state(session) == bad
    undo(desk.core, session)
    assert desk.state(session) == good
    with pytest.raises(NotFound):
        revert(desk.core, desk.session("other"), start)


def test_a_revert_never_changes_a_file_that_a_checkpoint_lacks(desk):
    session = desk.session()
    desk.sh(session, f"echo s >.env; echo 1 >grows; {LARGE} >shrinks; echo 1 >hidden; echo 1 >x")
    start = desk.turn(
        session,
        f"""{LARGE} >grows; {LARGE} >large; echo small >shrinks; echo hidden >.gitignore
        echo 2 >hidden; rm x; mkdir x; echo 3 >x/hidden; {LARGE} >a.txt; echo 2 >b.txt""",
    )
    unheld = "cksum .env grows large shrinks hidden x/hidden a.txt"
    before = desk.sh(session, unheld)
    outcome = revert(desk.core, session, start)
    assert desk.sh(session, unheld) == before
    assert outcome.files == [".gitignore", "b.txt"]
    assert outcome.kept == [".env", "a.txt", "grows", "hidden", "large", "shrinks", "x"]


def test_a_file_that_was_ignored_at_the_checkpoint_stays_though_the_agent_added_it(desk):
    session = desk.session()
    desk.sh(session, "echo s >.env")
    start = desk.turn(session, "git add -f .env; git commit -qm oops")
    assert revert(desk.core, session, start).kept == discard(desk.core, session).kept == [".env"]
    assert desk.sh(session, "cat .env; git status -s") == "s"


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has only UTF-8 file names")
def test_names_and_lines_that_are_not_utf8_survive_the_store(desk):
    session = desk.session()
    start = desk.turn(session, r"""printf 'caf\351\r\n' >"$(printf 'caf\351')" """)
    assert desk.changed(session)["caf\udce9"].lines()[1].text == "caf\udce9\r"
    assert timeline(session)[-1] == ("turn", "caf\udce9")
    revert(desk.core, session, start)
    undo(desk.core, session)
    with open(f"{session.cwd}/caf\udce9", "rb") as file:
        assert file.read() == b"caf\xe9\r\n"


def test_a_revert_to_before_a_sync_keeps_the_bases_commits(desk):
    session = desk.session()
    start = desk.turn(session, "echo x >x")
    desk.site.commit(desk.repo, {"theirs": "t\n"})
    sync(desk.core, session)
    assert revert(desk.core, session, start).files == ["x"]
    assert desk.changed(session) == {}


def test_discard_drops_commits_and_edits_and_undo_brings_all_back(any_desk):
    desk, library = any_desk, any_desk.site.repo("lib")
    session = desk.session("work", library)
    desk.sh(session, "echo s >.env")
    clean = desk.state(*session.folders)
    for folder in session.folders:
        desk.sh(folder, "echo c >c; git add c; git commit -qm c; echo 1 >s; git add s; echo 2 >s")
    dirty = desk.state(*session.folders)
    assert discard(desk.core, session).files == ["app/c", "app/s", "lib/c", "lib/s"]
    assert desk.state(*session.folders) == clean
    desk.sh(desk.repo, "git reflog expire --expire=now --all; git gc -q --prune=now")
    desk.sh(session, "echo newer >s")
    with pytest.raises(ThurboxError, match="overwrite changes to s "):
        undo(desk.core, session)
    desk.sh(session, "rm s")
    undo(desk.core, session)
    assert desk.state(*session.folders) == dirty


def test_a_file_that_was_only_announced_to_git_is_discarded_whole(desk):
    session = desk.session()
    desk.sh(session, "echo 1 >':new*'; git rm -q --cached b.txt; git add -N .")
    before = desk.state(session)
    discard(desk.core, session)
    assert desk.sh(session, "git status -s") == ""
    undo(desk.core, session)
    assert desk.state(session) == before


def test_discard_spares_the_commits_that_a_branch_came_with(desk):
    desk.sh(
        desk.repo, "git switch -qc work; echo m >mine; git add .; git commit -qm m; git switch -q -"
    )
    session = desk.session()
    desk.sh(session, "echo x >x")
    desk.site.commit(desk.repo, {"theirs": "t\n"})
    sync(desk.core, session)
    discard(desk.core, session)
    assert list(desk.changed(session)) == ["mine"]


def test_in_the_main_checkout_discard_spares_the_users_own_edits(desk):
    desk.sh(desk.repo, "echo before >>a.txt; echo mine >mine")
    session = desk.plain()
    with pytest.raises(ThurboxError, match="no changes of its own"):
        discard(desk.core, session)
    desk.turn(session, "echo agent >>a.txt; echo agent >agent; echo agent >both")
    desk.sh(desk.repo, "echo between >>b.txt; echo user >>both")
    desk.turn(session, "echo again >>agent")
    desk.sh(desk.repo, "echo after >>mine")
    outcome = discard(desk.core, session)
    assert (sorted(outcome.files), outcome.kept) == (["a.txt", "agent"], ["both"])
    found = desk.sh(desk.repo, "tail -n 1 a.txt; cat b.txt both mine")
    assert found.split() == ["before", "b", "between", "agent", "user", "mine", "after"]


def test_a_guest_reverts_only_its_own_turns_and_never_to_before_its_move(desk):
    owner = desk.session("owner")
    desk.turn(owner, "echo o >owners; git add .; git commit -qm o")
    guest = desk.plain("guest")
    at_home = desk.turn(guest, "true")
    guest.cwd, guest.guest_of = owner.cwd, owner.id
    guest.save()
    checkpoints.record_move(desk.core, guest, "into owner's checkout")
    assert [entry.session_name for entry in list_reviews(desk.core)] == ["owner"]
    start = desk.turn(guest, "echo g >guests; echo g >>b.txt")
    desk.turn(owner, "echo later >>owners")
    with pytest.raises(ThurboxError, match="has moved to another checkout"):
        revert(desk.core, guest, at_home)
    with pytest.raises(ThurboxError, match="sync its owner"):
        sync(desk.core, guest)
    assert revert(desk.core, guest, start).files == ["b.txt", "guests"]
    undo(desk.core, guest)
    discard(desk.core, guest)
    assert desk.sh(owner, "git status -sb; git log -1 --format=%s") == "## owner\n M owners\no"


def test_what_the_owner_changed_during_a_guests_turn_is_not_the_guests(desk):
    owner = desk.session("owner")
    guest = desk.guest(owner)
    start = checkpoints.record(desk.core, guest, "prompt", "").id
    desk.turn(owner, "echo o >owners")
    desk.sh(guest, "echo g >guests")
    checkpoints.record(desk.core, guest, "saved", "", is_own=True)
    outcome = revert(desk.core, guest, start)
    assert (outcome.files, outcome.kept) == (["guests"], ["owners"])


def test_the_scopes_show_the_last_turn_and_what_is_new(desk):
    session = desk.session()
    desk.turn(session, "echo 1 >one")
    Review(desk.core, session).mark_seen()
    desk.turn(session, "echo 2 >two")
    desk.turn(session, "echo 3 >three")
    desk.site.commit(desk.repo, {"theirs": "t\n"})
    sync(desk.core, session)
    assert list(desk.changed(session)) == ["one", "three", "two"]
    assert list(desk.changed(session, "turn")) == ["three"]
    assert list(desk.changed(session, "unseen")) == ["three", "two"]


@pytest.mark.parametrize(
    ("verb", "step", "after"),
    [
        ("discard", "thurbox.git.files:write_files", True),
        ("discard", "thurbox.git.moves:observe", True),
        ("undo", "thurbox.git.files:write_files", True),
        ("undo", "thurbox.git.index:write_index", True),
    ],
)
@pytest.mark.thorough
def test_a_step_that_is_killed_halfway_is_taken_back(desk, verb, step, after):
    session = desk.session()
    desk.sh(session, "echo c >c; git add c; git commit -qm c; echo 1 >>a.txt; rm b.txt; echo n >n")
    if verb == "undo":
        approve(desk.core, session, "merge")
    before = desk.state(session, desk.repo)
    with desk.core.lock(KEEPER_LOCK).held():
        killed_at(desk.site.world, step, "review", *verb.split(), "work", after=after)
    assert desk.state(session, desk.repo) != before
    steps.recover(desk.core)
    assert desk.state(session, desk.repo) == before
    assert not Step.select().where(Step.state == "doing").exists()


def test_what_a_discard_takes_from_a_shared_folder_is_not_left_staged(desk):
    desk.sh(desk.repo, "echo mine >mine; git add mine")
    session = desk.plain()
    desk.turn(session, "echo 2 >b.txt; touch new; rm a.txt; git add -A; echo i >i; git add -N i")
    before = desk.state(desk.repo)
    discard(desk.core, session)
    assert desk.sh(desk.repo, "git status -s") == "A  mine"
    undo(desk.core, session)
    assert desk.state(desk.repo) == before


def test_an_undo_gives_back_bytes_that_git_would_convert(any_desk):
    desk = any_desk
    desk.site.commit(desk.repo, {".gitattributes": "* text eol=lf\n"})
    session = desk.session()
    desk.sh(session, r"printf 'PNG\r\n\0' >'-p 1.png'; printf 'c\r\n' >b.txt; ln -s b.txt link")
    before = desk.state(session)
    discard(desk.core, session)
    desk.sh(desk.repo, "git gc -q --prune=now")
    undo(desk.core, session)
    assert desk.state(session) == before
