"""Whatever the user's own git would do on a commit or a merge happens on an approval."""

import pytest

from tests.support import repos
from thurbox.errors import ThurboxError
from thurbox.git.command import HostGit
from thurbox.git.invocation import Locked
from thurbox.model import State
from thurbox.ops.review.approval import approve
from thurbox.ops.review.committing import Outdated
from thurbox.ops.review.conflicts import Conflicted
from thurbox.ops.review.landed import landed_sessions
from thurbox.ops.review.queue import outcomes
from thurbox.ops.review.sync import change_base, sync
from thurbox.ops.review.undo import undo
from thurbox.ops.sessions import deletion, trash
from thurbox.ops.sessions.trust import trust_project
from thurbox.store.worktrees import worktrees_of

COMMIT = "echo x >x; git add x; git commit -qm x --no-verify"
BASE_MOVES = "echo t >t; git add t; git commit -qm theirs --no-verify"
EVENTS = "pre-commit prepare-commit-msg commit-msg post-commit pre-merge-commit post-merge"


def hook(desk, name, script, folder=".git/hooks"):
    desk.site.write(path := f"{desk.repo}/{folder}/{name}", f"#!/bin/sh\n{script}\n")
    desk.site.run("chmod", "+x", path)


def log_hooks(desk):
    """Each hook notes its name, and the subject of the base's tip at that moment."""
    for name in EVENTS.split():
        hook(desk, name, f'echo "{name}: $(git log -1 --format=%s main)" >>~/hooks.log')


def hooks_run(desk):
    return desk.site.sh("cat hooks.log; rm hooks.log").splitlines()


def subjects(desk, branch="main"):
    return desk.sh(desk.repo, f"git log --topo-order --format=%s {branch}").split("\n")


@pytest.mark.parametrize("name", ["pre-merge-commit", "commit-msg"])
def test_a_hook_refuses_a_merge_with_its_output(any_desk, name):
    desk, session = any_desk, any_desk.session()
    desk.sh(session, COMMIT)
    desk.sh(desk.repo, BASE_MOVES)
    hook(desk, name, r"printf '\033[31mnot on Fridays\033[0m\n'; exit 1")
    hook(desk, "post-merge", "touch ~/merged")
    before = desk.state(session, desk.repo)
    with pytest.raises(ThurboxError, match=f"the {name} hook refused: not on Fridays$"):
        approve(desk.core, session, "merge")
    assert desk.state(session, desk.repo) == before
    assert not desk.site.exists(f"{desk.site.home}/merged")


def test_hooks_in_the_configuration_count_where_git_has_them(desk):
    session = desk.session()
    desk.sh(session, COMMIT)
    desk.sh(desk.repo, f"""{BASE_MOVES}
        git config hook.no.event pre-merge-commit
        git config hook.no.command 'echo Never; false'
        git config hook.after.event post-merge
        git config hook.after.command 'git log -1 --format=%s >>~/hooks.log; :'""")  # fmt: skip
    if HostGit(desk.site.host, desk.repo).version_info < (2, 54):
        assert approve(desk.core, session, "merge").notes == []
        return
    with pytest.raises(ThurboxError, match="Never"):
        approve(desk.core, session, "merge")
    desk.sh(desk.repo, "git config hook.no.enabled false")
    approve(desk.core, session, "merge")
    assert hooks_run(desk) == ["Merge branch 'work' into main"]


@pytest.mark.parametrize("is_checked_out", [True, False])
def test_post_hooks_run_once_after_the_base_has_moved(desk, is_checked_out):
    session = desk.session()
    desk.sh(desk.repo, BASE_MOVES if is_checked_out else f"{BASE_MOVES}; git switch -qc other")
    desk.sh(session, "echo x >x")
    log_hooks(desk)
    approve(desk.core, session, "merge")
    message = ["prepare-commit-msg: theirs", "commit-msg: theirs"]
    after = [f"post-{name}: Merge branch 'work' into main" for name in ("commit", "merge")]
    before = ["pre-commit: theirs", *message, "pre-merge-commit: theirs", *message]
    assert hooks_run(desk) == before + after


def test_no_post_hook_runs_for_work_that_conflicts(desk):
    session = desk.session()
    desk.sh(desk.repo, BASE_MOVES)
    desk.sh(session, "echo ours >t")
    log_hooks(desk)
    desk.site.write(f"{desk.site.home}/hooks.log", "")
    with pytest.raises(Conflicted):
        approve(desk.core, session, "merge")
    assert not [line for line in hooks_run(desk) if line.startswith("post-")]


def test_hooks_in_an_ignored_folder_of_the_main_checkout_run(any_desk):
    desk = any_desk
    desk.sh(
        desk.repo,
        "git config core.hooksPath .husky/_; mkdir -p .husky/_; echo '*' >.husky/_/.gitignore",
    )
    # As husky's do, it finds the user's script by its own path, and sees the user's settings.
    hook(desk, "pre-commit", 'sh "${0%/*/*}/pre-commit"', ".husky/_")
    desk.site.write(f"{desk.repo}/.husky/pre-commit", "git config core.hooksPath; false\n")
    session = desk.session()
    desk.sh(session, "echo x >x; mkdir .husky; echo true >.husky/pre-commit")
    with pytest.raises(ThurboxError, match=r"pre-commit hook refused: \.husky/_$"):
        approve(desk.core, session)


@pytest.mark.parametrize("then", ["git add x", "exit 1"])
def test_a_hook_that_reformats_leads_back_to_the_diff(desk, then):
    session = desk.session()
    desk.sh(session, "echo loud >x")
    hook(desk, "pre-commit", f"grep -q LOUD x && exit; echo LOUD >x; {then}")
    hook(desk, "post-commit", "git show HEAD:x >>~/hooks.log")
    with pytest.raises(Outdated, match="look again"):
        approve(desk.core, session, "merge")
    assert desk.sh(session, "git status -s; cat x") == "?? x\nLOUD"
    approve(desk.core, session, "merge")
    assert (desk.sh(desk.repo, "cat x"), hooks_run(desk)) == ("LOUD", ["LOUD"])


def test_a_daemon_that_a_hook_starts_holds_nothing_up(any_desk):
    desk, session = any_desk, any_desk.session()
    desk.sh(session, "echo x >x")
    hook(desk, "pre-commit", "sleep 600 &")
    assert approve(desk.core, session).repos[0].committed


def test_a_merge_hook_finds_what_the_projects_setup_installs(desk):
    desk.site.commit(desk.repo, {".thurbox.toml": 'setup = "mkdir -p build; touch build/lint"\n'})
    trust_project(desk.core, desk.repo)
    session = desk.session()
    desk.sh(session, COMMIT)
    desk.sh(desk.repo, BASE_MOVES)
    hook(desk, "commit-msg", "test -e build/lint")
    assert approve(desk.core, session, "merge").repos[0].merged


@pytest.mark.parametrize("setting", ["merge.ff false", "branch.main.mergeOptions --no-ff"])
def test_a_setting_against_fast_forwards_gives_a_merge_commit(any_desk, setting):
    desk, session = any_desk, any_desk.session()
    desk.sh(session, f"git config {setting}; {COMMIT}")
    approve(desk.core, session, "merge")
    assert subjects(desk) == ["Merge branch 'work' into main", "x", "Start"]
    assert desk.sh(desk.repo, "git status -s; cat x") == "x"


def test_a_linear_history_takes_a_rebase_and_work_goes_on_after_it(any_desk):
    desk, session = any_desk, any_desk.session()
    desk.sh(desk.repo, f"git config merge.ff only; git config rebase.updateRefs true; {BASE_MOVES}")
    desk.sh(session, f"{COMMIT}; echo 1 >y")
    with pytest.raises(ThurboxError, match="only fast-forward; approve it as a rebase"):
        approve(desk.core, session, "merge")
    approve(desk.core, session, "rebase", "one")
    assert subjects(desk, "work") == ["one", "x", "Start"]
    assert landed_sessions(desk.core)[0] == [session]
    desk.sh(session, "echo 2 >y")
    assert sync(desk.core, session).commits == 3
    before = desk.state(session, desk.repo)
    approve(desk.core, session, "rebase", "two")
    assert subjects(desk) == ["two", "one", "x", "theirs", "Start"]
    undo(desk.core, session)
    assert desk.state(session, desk.repo) == before


def test_a_merge_driver_settles_what_would_conflict(desk):
    desk.site.commit(desk.repo, {".gitattributes": "b.txt merge=both\n"})
    session = desk.session()
    desk.sh(session, "git config merge.both.driver 'cat %B >>%A'; echo ours >b.txt")
    desk.site.commit(desk.repo, {"b.txt": "theirs\n"})
    approve(desk.core, session, "squash")
    assert desk.sh(desk.repo, "cat b.txt") == "theirs\nours"


def test_a_main_checkout_whose_git_is_a_link_follows(any_desk):
    desk = any_desk
    desk.sh(desk.repo, "mv .git ../elsewhere.git; ln -s ../elsewhere.git .git")
    session = desk.session()
    desk.sh(session, "echo x >x")
    approve(desk.core, session, "merge")
    assert desk.sh(desk.repo, "git status -s; cat x") == "x"
    undo(desk.core, session)
    assert desk.sh(desk.repo, "git status -s; ls") == "a.txt\nb.txt"


def test_a_base_that_the_user_moves_meanwhile_is_tried_again(any_desk):
    desk, session = any_desk, any_desk.session()
    desk.sh(session, COMMIT)
    desk.sh(desk.repo, BASE_MOVES)
    users = "echo u >u; git add u; git commit -qm mine --no-verify"
    hook(
        desk,
        "pre-merge-commit",
        f'[ -e ~/app/u ] || env -i HOME="$HOME" PATH="$PATH" sh -c "cd ~/app; {users}"',
    )
    approve(desk.core, session, "merge")
    assert (
        desk.sh(desk.repo, "git show --name-only --format=%s main^; git status -s") == "mine\n\nu"
    )
    assert desk.sh(desk.repo, "cat u x") == "u\nx"


def test_an_index_that_is_locked_for_a_moment_is_waited_for(desk, monkeypatch):
    session = desk.session()
    desk.sh(session, COMMIT)
    desk.sh(desk.repo, "touch .git/index.lock")
    advance_branch, refusals = outcomes.advance_branch, []

    def unlocking(*arguments):
        try:
            return advance_branch(*arguments)
        except Locked as refusal:
            refusals.append(refusal)
            desk.sh(desk.repo, "rm .git/index.lock")
            raise

    monkeypatch.setattr(outcomes, "advance_branch", unlocking)
    approve(desk.core, session, "merge")
    assert (desk.sh(desk.repo, "git status -s; cat x"), len(refusals)) == ("x", 1)


def test_work_in_mid_turn_is_neither_approved_nor_synced(anywhere):
    session = anywhere.ready(worktree_branch="work")
    anywhere.site.write(f"{session.cwd}/half", "hal")
    anywhere.site.commit(anywhere.repo, {"theirs": "t\n"})
    path, release = anywhere.gate()
    anywhere.send(session, f"hold {path}")
    anywhere.wait(session, State.WORKING)
    for action in (approve, sync):
        with pytest.raises(ThurboxError, match="is working in that folder; wait for its turn"):
            action(anywhere.core, session)
    release()


@pytest.mark.parametrize(
    ("site", "how"),
    [("local", "merge"), ("local", "squash"), ("exec", "rebase")],
    indirect=["site"],
)
def test_a_session_follows_its_base_to_where_that_landed(any_desk, how):
    desk, first = any_desk, any_desk.session("first")
    desk.sh(first, "echo 1 >b.txt; git commit -qam first")
    second = desk.session("second", base="first")
    desk.sh(first, "echo 1b >b.txt; git commit -qam 'first again'")
    desk.sh(second, "echo 2 >second; git add .; git commit -qm second")
    desk.sh(desk.repo, BASE_MOVES)
    approve(desk.core, first, how, "first")
    undo(desk.core, first)
    assert worktrees_of(second)[0].base_branch == "first"
    approve(desk.core, first, how, "first")
    deletion.delete_session(desk.core, first, force=True)
    trash.purge(desk.core, [first])
    assert (list(desk.changed(second)), landed_sessions(desk.core)[0]) == (["second"], [])
    old = repos.head(desk.site, desk.repo)
    assert approve(desk.core, second, "merge").repos[0].base_branch == "main"
    assert desk.sh(desk.repo, f"git log --no-merges --format=%s {old}..; cat b.txt") == "second\n1b"


@pytest.mark.parametrize("then", ["true", "git -C $FIRST switch -q --detach; git branch -qD first"])
def test_a_session_follows_a_base_that_was_landed_by_hand(desk, then):
    first = desk.session("first")
    desk.sh(first, COMMIT)
    second = desk.session("second", base="first")
    desk.sh(second, "echo 2 >second")
    desk.sh(
        desk.repo, f"FIRST={first.cwd}; git merge -q --squash first; git commit -qm all; {then}"
    )
    assert list(desk.changed(second)) == ["second"]
    approve(desk.core, second, "merge", "second")
    assert subjects(desk) == ["second", "all", "Start"]


def test_a_base_is_changed_by_hand_and_only_the_sessions_work_lands_there(desk):
    desk.sh(desk.repo, f"git branch release; {BASE_MOVES}")
    session = desk.session()
    desk.sh(session, COMMIT)
    for name, problem in (("nowhere", "no branch, tag or commit"), ("work", "of work itself")):
        with pytest.raises(ThurboxError, match=problem):
            change_base(desk.core, session, name)
    assert "release lacks commits" in change_base(desk.core, session, "release").notes[0]
    assert list(desk.changed(session)) == ["x"]
    approve(desk.core, session, "merge")
    assert (subjects(desk, "release"), subjects(desk)) == (["x", "Start"], ["theirs", "Start"])


def test_the_landing_worktree_mends_itself_and_goes_with_the_last_session(desk):
    session = desk.session()
    desk.sh(desk.repo, BASE_MOVES)
    for number, harm in enumerate(["touch $(git rev-parse --git-dir)/index.lock", "rm .git", ":"]):
        desk.sh(session, f"echo {number} >x")
        approve(desk.core, session, "squash")
        assert desk.sh(desk.repo, "cat x") == str(number)
        [folder] = desk.site.host.list_dir(f"{desk.site.host.data_dir}/landing")
        desk.sh(f"{desk.site.host.data_dir}/landing/{folder}", harm)
    deletion.delete_session(desk.core, session, force=True)
    trash.purge(desk.core, [session])
    assert "\n" not in desk.sh(desk.repo, "git worktree list")


def test_git_crypt_files_are_merged_encrypted_and_undone_in_the_clear(desk):
    desk.sh(desk.repo, """git-crypt init; echo 'secret filter=git-crypt' >.gitattributes
        echo one >secret; git add .; git commit -qm crypt""")  # fmt: skip
    session = desk.session()
    desk.sh(desk.repo, BASE_MOVES)
    desk.turn(session, "echo two >secret")
    before = desk.state(session, desk.repo)
    approve(desk.core, session, "merge")
    assert (
        desk.sh(desk.repo, "cat secret; git cat-file blob main:secret | tr -cd A-Z | cut -c1-8")
        == "two\nGITCRYPT"
    )
    undo(desk.core, session)
    assert desk.state(session, desk.repo) == before


def test_a_commit_that_was_taken_out_of_the_base_does_not_come_back_with_a_session(desk):
    desk.site.commit(desk.repo, {"key": "SECRET\n", "c.txt": "c\n"})
    session = desk.session()
    desk.sh(desk.repo, "git rm -q key; git commit -q --amend -m clean")
    desk.sh(session, COMMIT)
    assert list(desk.changed(session)) == ["x"]
    approve(desk.core, session, "merge")
    assert subjects(desk) == ["x", "clean", "Start"]
