from functools import partial

import pytest

from tests.support import repos
from thurbox.errors import ThurboxError
from thurbox.ops.review.approval import approve
from thurbox.ops.review.comments import comment_on_file, send_back
from thurbox.ops.review.conflicts import Conflicted, conflict_prompt
from thurbox.ops.review.fixes import hand_over
from thurbox.ops.review.landed import landed_sessions
from thurbox.ops.review.reading import Review
from thurbox.ops.review.reverting import discard
from thurbox.ops.review.survey import list_reviews
from thurbox.ops.review.sync import sync
from thurbox.ops.review.undo import undo
from thurbox.ops.review.work import read_work
from thurbox.ops.sessions import deletion, trash
from thurbox.store.tasks import Task

WORK = """sed -i.bak 1s/1/one/ a.txt; rm a.txt.bak; git commit -qam first
echo staged >staged.txt; git add staged.txt; echo more >>staged.txt
echo new >new.txt; echo s >.env"""
BASE_MOVES = "sed -i.bak 20s/20/twenty/ a.txt; rm a.txt.bak; git commit -qam theirs"


def listed(desk, **options):
    return {entry.session_name: entry.status for entry in list_reviews(desk.core, **options)}


def test_approval_commits_everything_but_ignored_files_and_is_undone(desk):
    session = desk.session()
    desk.sh(session, WORK)
    before = desk.state(session, desk.repo)
    assert listed(desk) == {"work": "ready"}
    desk.sh(session, "git config i18n.commitEncoding ISO-8859-1")
    approve(desk.core, session, message=(message := "Say '$HOME'\n\n# café"))
    assert desk.sh(session, "git status -s; git log -1 --encoding=UTF-8 --format=%B") == message
    assert desk.sh(session, "git show --name-only --format= HEAD") == "new.txt\nstaged.txt"
    assert listed(desk) == {"work": "approved"}
    assert undo(desk.core, session).step == "commit"
    assert desk.state(session, desk.repo) == before
    assert listed(desk) == {"work": "ready"}


@pytest.mark.parametrize("how", ["merge", "squash"])
@pytest.mark.parametrize("base", ["true", BASE_MOVES], ids=["still", "diverged"])
def test_landing_on_a_dirty_base_keeps_the_users_edits_and_is_undone(desk, how, base):
    session = desk.session()
    desk.sh(session, WORK)
    desk.sh(desk.repo, f"{base}; echo mine >>b.txt; echo s >s.txt; git add s.txt; echo u >u.txt")
    before, old = desk.state(session, desk.repo), repos.head(desk.site, desk.repo)
    approve(desk.core, session, how)
    assert desk.sh(desk.repo, "git status --porcelain") == " M b.txt\nA  s.txt\n?? u.txt"
    assert desk.sh(desk.repo, "head -n 1 a.txt; cat new.txt b.txt") == "one\nnew\nb\nmine"
    assert desk.sh(desk.repo, "tail -n 1 a.txt") == ("20" if base == "true" else "twenty")
    added = 1 if how == "squash" else 2 if base == "true" else 3
    assert desk.sh(desk.repo, f"git rev-list --count {old}..") == str(added)
    assert (listed(desk), listed(desk, everything=True)) == ({}, {"work": "settled"})
    undo(desk.core, session)
    assert desk.state(session, desk.repo) == before


@pytest.mark.parametrize(
    ("obstacle", "named"),
    [
        ("echo mine >>a.txt", "a.txt"),
        ("echo mine >>a.txt; git add a.txt; git show HEAD:a.txt >a.txt", "a.txt"),
        ("rm a.txt", "a.txt"),
        ("echo mine >new.txt", "new.txt"),
        ("echo new.txt >>.gitignore; echo mine >new.txt", "new.txt"),
        ("mkdir new.txt; echo mine >new.txt/.env", "new.txt"),
        ("echo mine >src", "src/x"),
        ("mkdir ../elsewhere; ln -s ../elsewhere src", "src/x"),
        ("git update-index --assume-unchanged a.txt; echo mine >>a.txt", "a.txt"),
        ("git config core.ignoreStat true; echo mine >>a.txt", "a.txt"),
        ("git rev-parse HEAD >.git/MERGE_HEAD", "merge is under way"),
    ],
)  # fmt: skip
def test_a_merge_that_would_overwrite_anything_changes_nothing(desk, obstacle, named):
    session = desk.session()
    desk.sh(session, f"{WORK}; mkdir src; echo x >src/x")
    desk.sh(desk.repo, obstacle)
    before = desk.state(session, desk.repo)
    with pytest.raises(ThurboxError, match=named):
        approve(desk.core, session, "merge")
    assert desk.state(session, desk.repo) == before


@pytest.mark.parametrize(
    ("site", "how"), [("local", "squash"), ("exec", "merge")], indirect=["site"]
)
def test_a_conflict_in_one_repository_changes_none(any_desk, how):
    desk, library = any_desk, any_desk.site.repo("lib", files={"l.txt": "l\n"})
    session = desk.session("work", library)
    desk.sh(session, WORK)
    desk.sh(session.folders[1], "echo ours >l.txt")
    desk.sh(library, "echo theirs >l.txt; git commit -qam theirs")
    everywhere = (*session.folders, desk.repo, library)
    before = desk.state(*everywhere)
    with pytest.raises(Conflicted, match=r"in lib/l\.txt"):
        approve(desk.core, session, how)
    assert desk.state(*everywhere) == before
    assert "`git merge main`" in conflict_prompt(session, read_work(desk.core, session))

    desk.sh(library, "git reset -q --hard HEAD^")
    assert len(approve(desk.core, session, how).repos) == 2
    assert desk.sh(library, "cat l.txt ../app/new.txt; git status -s") == "ours\nnew"
    assert conflict_prompt(session, read_work(desk.core, session)) is None


def test_files_that_changed_since_they_were_seen_are_not_approved(desk):
    session = desk.session()
    desk.sh(session, "echo seen >new.txt")
    Review(desk.core, session).mark_seen()
    desk.sh(session, "echo SEEN >new.txt")
    Review(desk.core.acting_for({}, session.id), session).mark_seen()
    before = desk.state(session)
    with pytest.raises(ThurboxError, match="changed since you looked"):
        approve(desk.core, session, "merge")
    assert desk.state(session) == before
    assert approve(desk.core, session, seen=Review(desk.core, session).fingerprint).approved


def test_a_base_that_is_not_checked_out_moves_alone_and_one_checked_out_later_follows(desk):
    session = desk.session()
    desk.sh(session, "echo new >new.txt")
    desk.sh(desk.repo, "git switch -qc other; echo mine >new.txt")
    before = desk.state(desk.repo)
    approve(desk.core, session, "merge")
    assert (desk.state(desk.repo), desk.sh(desk.repo, "git show main:new.txt")) == (before, "new")
    desk.sh(desk.repo, "rm new.txt; git switch -q main")
    undo(desk.core, session)
    assert desk.sh(desk.repo, "git status -s; ls") == "a.txt\nb.txt"


def test_files_swap_places_with_folders_and_keep_odd_names_and_modes(desk):
    desk.site.commit(desk.repo, {"dir/x": "x\n", "file": "f\n"})
    session = desk.session()
    desk.sh(session, r"""rm -r dir file; echo d >dir; mkdir file; echo y >file/y; chmod +x b.txt
        rm a.txt; ln -s b.txt a.txt; echo 1 >./-rf; echo 2 >':(top)*'; echo 3 >"$(printf 'a\nb"c')"
        """)  # fmt: skip
    before = desk.state(desk.repo)
    approve(desk.core, session, "merge")
    assert desk.sh(desk.repo, "git status -s; git diff work; readlink a.txt") == "b.txt"
    undo(desk.core, session)
    assert desk.state(desk.repo) == before


def test_a_sparse_base_stays_sparse(desk):
    desk.site.commit(desk.repo, {"in/x": "x\n", "out/y": "y\n"})
    session = desk.session()
    desk.sh(desk.repo, "git sparse-checkout set in")
    desk.sh(session, "echo 1 >>in/x; echo 2 >>out/y; touch in/new 'out/new %s'; git rm -q b.txt")
    before = desk.state(desk.repo)
    approve(desk.core, session, "merge")
    assert desk.sh(desk.repo, "git status -s; cat in/x; echo * */*") == "x\n1\na.txt in in/new in/x"
    undo(desk.core, session)
    assert desk.state(desk.repo) == before


@pytest.mark.parametrize("patterns", ["in", "--sparse-index in", "--no-cone '/*' '!/out/'"])
def test_a_sync_keeps_a_sparse_worktree_sparse(desk, patterns):
    desk.site.commit(desk.repo, {"in/x": "x\n", "out/old": "old\n"})
    session = desk.session()
    desk.sh(session, f"git sparse-checkout set {patterns}")
    desk.site.commit(desk.repo, {"in/new": "1\n", "out/deep/new": "2\n"})
    desk.sh(desk.repo, "git rm -q out/old; git commit -qm less")
    before = desk.state(session)
    sync(desk.core, session)
    assert desk.sh(session, "git status -s; echo */*") == "in/new in/x"
    assert desk.changed(session) == {}
    undo(desk.core, session)
    assert desk.state(session) == before


def test_a_squash_leaves_out_the_remotes_commits_and_work_goes_on_after_it(desk):
    repos.push(desk.site, desk.with_remote(), {"theirs.txt": "t\n"})
    session = desk.session()
    for word in ("first", "second"):
        desk.sh(session, f"echo {word} >b.txt; git commit -qam wip")
        assert list(desk.changed(session)) == ["b.txt"]
        approve(desk.core, session, "squash", word)
    assert desk.sh(desk.repo, "git log --format=%s") == "second\nfirst\nChange files\nStart"
    desk.sh(session, "echo third >b.txt")
    assert sync(desk.core, session).commits == 2
    assert desk.changed(session)["b.txt"].patch.endswith("-second\n+third\n")


def test_a_conflict_that_a_stash_left_is_not_committed(desk):
    session = desk.session()
    desk.sh(session, "echo 1 >b.txt; git stash; echo 2 >b.txt; git commit -am 2; ! git stash pop")
    with pytest.raises(ThurboxError, match=r"b\.txt has a conflict; resolve it"):
        approve(desk.core, session)


def test_commit_hooks_run_and_may_refuse(desk):
    session = desk.session()
    desk.sh(desk.repo, """cd .git/hooks
        printf '#!/bin/sh\\n! git diff --cached | grep SECRET' >pre-commit
        printf '#!/bin/sh\\necho "Ticket: 1" >>"$1"' >commit-msg; chmod +x pre-commit commit-msg
        """)  # fmt: skip
    desk.sh(session, "echo SECRET >new.txt")
    before = desk.state(session)
    with pytest.raises(ThurboxError, match=r"pre-commit hook refused: \+SECRET"):
        approve(desk.core, session)
    assert desk.state(session) == before
    desk.sh(session, "echo fine >new.txt")
    approve(desk.core, session)
    assert desk.sh(session, "git log -1 --format=%B") == "Add new.txt\nTicket: 1"


def test_a_locked_index_in_the_base_takes_everything_back(desk):
    session = desk.session()
    desk.sh(session, WORK)
    before = desk.state(session, desk.repo)
    desk.sh(desk.repo, "touch .git/index.lock")
    with pytest.raises(ThurboxError, match=r"index\.lock"):
        approve(desk.core, session, "merge")
    assert desk.state(session, desk.repo) == before


def test_undo_stops_at_later_merges_pushes_and_edits(desk):
    desk.with_remote()
    first, second = desk.session("first"), desk.session("second")
    for session in (first, second):
        desk.sh(session, f"echo x >{session.name}")
        approve(desk.core, session, "merge")
    with pytest.raises(ThurboxError, match="undo the merge of second first"):
        undo(desk.core, first)
    desk.sh(desk.repo, "echo mine >>second")
    with pytest.raises(ThurboxError, match="overwrite changes to second"):
        undo(desk.core, second)
    desk.sh(desk.repo, "git restore second")
    undo(desk.core, second)
    desk.sh(desk.repo, "git push -q")
    with pytest.raises(ThurboxError, match="has been pushed"):
        undo(desk.core, first)


def test_approval_marks_the_task_done_until_it_is_undone(desk):
    session = desk.session()
    task = Task.create(title="Add it", description="", status="in_progress", session_id=session.id)
    session.task_id = task.id
    session.save()
    with pytest.raises(ThurboxError, match="no changes"):
        approve(desk.core, session)
    desk.sh(session, "echo x >x")
    approve(desk.core, session)
    assert (Task.get().status, desk.sh(session, "git log -1 --format=%s")) == ("done", "Add it")
    undo(desk.core, session)
    assert Task.get().status == "in_progress"


@pytest.mark.parametrize(
    ("site", "branch"), [("local", "main"), ("exec", "feat")], indirect=["site"]
)
def test_the_main_checkout_survives_merge_delete_and_purge(any_desk, branch):
    desk = any_desk
    desk.sh(desk.repo, f"git switch -qC {branch}; echo s >.env")
    session = desk.plain()
    assert listed(desk) == {}
    desk.turn(session, "echo 1 >one; git add one; git commit -qm one; echo 2 >two")
    assert list(desk.changed(session)) == ["one", "two"]
    approve(desk.core, session, "merge")
    assert listed(desk) == {}
    before = desk.state(desk.repo)
    deletion.delete_session(desk.core, session, force=True)
    trash.purge(desk.core, [session])
    assert desk.state(desk.repo) == before
    assert desk.sh(desk.repo, "git show main:two; git for-each-ref refs/thurbox") == "2"


def test_a_repository_without_a_commit_gets_its_first(desk):
    desk.site.sh("git init -q fresh")
    desk.repo = f"{desk.site.home}/fresh"
    session = desk.plain()
    desk.turn(session, "echo x >x")
    before = desk.sh(session, "git status --porcelain=v2 -b")
    approve(desk.core, session, "merge")
    assert desk.sh(session, "git show HEAD:x") == "x"
    undo(desk.core, session)
    assert desk.sh(session, "git status --porcelain=v2 -b") == before


def test_sync_keeps_staged_and_unstaged_work_and_is_undone(any_desk):
    desk, theirs = any_desk, any_desk.with_remote()
    session = desk.session()
    desk.sh(session, f"{WORK}; sed -i.bak 10s/10/ten/ a.txt; rm a.txt.bak")
    assert sync(desk.core, session).commits == 0
    desk.sh(theirs, f"{BASE_MOVES}; git push -q origin main")
    desk.site.commit(desk.repo, {"local.txt": "l\n"})
    before, status = desk.state(session), desk.sh(session, "git status -s")
    assert sync(desk.core, session).commits == 2
    assert desk.sh(session, "git status -s") == status
    assert desk.sh(session, "grep '[a-z]' a.txt; cat local.txt") == "one\nten\ntwenty\nl"
    assert set(desk.changed(session)) == {"a.txt", "new.txt", "staged.txt"}
    assert "+twenty" not in desk.changed(session)["a.txt"].patch
    undo(desk.core, session)
    assert desk.state(session) == before


@pytest.mark.parametrize("keep", ["true", "git commit -qam ours"])
def test_a_sync_that_conflicts_changes_nothing(desk, keep):
    session = desk.session()
    desk.sh(session, f"echo ours >b.txt; {keep}")
    desk.site.commit(desk.repo, {"b.txt": "theirs\n", "c.txt": "c\n"})
    before = desk.state(session)
    with pytest.raises(Conflicted, match=r"b\.txt"):
        sync(desk.core, session)
    assert desk.state(session) == before


@pytest.mark.parametrize("site", ["exec"], indirect=True)
def test_hooks_on_a_host_find_the_programs_of_a_login_there(any_desk):
    desk, session = any_desk, any_desk.session()
    desk.site.sh("""mkdir tools; printf '#!/bin/sh\\necho $1 >>~/linted' >tools/lint
        chmod +x tools/lint
        echo 'PATH=$PATH:~/tools' >>.profile; git init -q --bare up.git; cd app
        git remote add origin ~/up.git; cd .git/hooks
        for h in pre-commit pre-push; do printf '#!/bin/sh\\nlint %s' $h >$h; chmod +x $h; done
        """)  # fmt: skip
    desk.sh(session, "echo x >x")
    approve(desk.core, session, "push")
    assert desk.site.sh("cat linted") == "pre-commit\npre-push\n"


def test_approving_says_that_comments_were_not_sent(desk):
    session = desk.session()
    desk.sh(session, "echo 2 >b.txt")
    assert comment_on_file(desk.core, session, "./b.txt", 1, 1, "Why?").path == "b.txt"
    (note,) = approve(desk.core, session).notes
    assert "have not been sent back" in note


def test_undoing_an_approval_keeps_an_intent_to_add(desk):
    session = desk.session()
    desk.sh(session, "echo 1 >new; git add -N new")
    with pytest.raises(ThurboxError, match="fingerprint is empty"):
        approve(desk.core, session, seen="")
    approve(desk.core, session)
    undo(desk.core, session)
    assert desk.sh(session, "git status -s") == " A new"


def test_work_lands_after_an_undone_discard_but_not_while_more_is_staged(desk):
    session = desk.session()
    desk.sh(session, "echo 2 >b.txt; git commit -qam 2")
    discard(desk.core, session)
    undo(desk.core, session)
    approve(desk.core, session, "merge")
    assert landed_sessions(desk.core)[0] == [session]
    desk.sh(session, "echo precious >p; git add p; rm p")
    assert landed_sessions(desk.core)[0] == []


def test_words_for_an_agent_never_go_to_a_shell(fleet):
    for hand_it in (hand_over, partial(send_back, text="rm is wrong here")):
        with pytest.raises(ThurboxError, match="is a shell"):
            hand_it(fleet.core, fleet.shell())
