"""Which commit and which branch a new worktree gets."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.repos import add, clone, head, plan, push, state_of
from thurbox.errors import ThurboxError
from thurbox.git import remotes
from thurbox.git.branches import is_valid, slug


def count_connections(site, repo):
    """Gives a function that tells how often the remote has been called since."""
    site.git(repo, "config", "remote.origin.uploadpack", "echo >>~/calls; git-upload-pack")
    return lambda: site.sh("cat calls").count("\n")


def test_the_tip_that_contains_the_other_is_the_start(site):
    theirs, repo = clone(site, branch="trunk")
    newer = push(site, theirs, {"theirs": "1"})
    before = state_of(site, repo)
    behind = add(site, repo, "behind")
    assert (head(site, behind.worktree_path), behind.base_branch) == (newer, "trunk")
    assert (behind.notes, state_of(site, repo)) == ("", before)
    assert site.git(repo, "config", "--get-regexp", "branch.behind", check=False) == ""

    site.git(repo, "merge", "-q", "origin/trunk")
    ours = site.commit(repo, {"ours": "1"})
    assert plan(site, repo).row.start_commit == ours

    newest = push(site, theirs, {"theirs": "2"})
    diverged = plan(site, repo)
    assert diverged.row.start_commit == newest
    assert "diverged" in diverged.notes[0]

    site.sh("mv remote.git gone.git")
    offline = add(site, repo, "offline")
    assert head(site, offline.worktree_path) == newest
    assert "offline" in offline.notes


def test_a_hanging_remote_is_waited_for_once(local, monkeypatch):
    monkeypatch.setattr(remotes, "ANSWER_SECONDS", 0.5)
    _, repo = clone(local)
    local.git(repo, "config", "remote.origin.uploadpack", "echo >>~/calls; sleep 600; true")
    asked_at = time.time()
    for branch in ("a", "b"):
        row, notes = plan(local, repo, branch, asked_at=asked_at)
        assert row.start_commit == head(local, repo)
        assert "no answer in 0.5 s" in notes[0]
    assert local.sh("cat calls || true").count("\n") <= 1


def test_a_batch_asks_once_and_fetches_once(local):
    theirs, repo = clone(local)
    newer = push(local, theirs, {"new": ""})
    calls, asked_at = count_connections(local, repo), time.time()
    with ThreadPoolExecutor(4) as pool:
        plans = list(pool.map(lambda n: plan(local, repo, f"b{n}", asked_at=asked_at), range(8)))
    assert {planned.row.start_commit for planned in plans} == {newer}
    assert calls() == 2


def test_a_renamed_default_branch_is_followed(local, core):
    theirs, repo = clone(local, branch="master")
    newer = push(local, theirs, {"new": ""}, "HEAD:refs/heads/next")
    local.sh("git -C remote.git symbolic-ref HEAD refs/heads/next")
    row = plan(local, repo).row
    assert (row.base_branch, row.start_commit) == ("next", newer)


@pytest.mark.parametrize(
    ("first", "then", "expected"),
    [
        ("trunk", "git checkout -qb feat", "trunk"),
        ("master", "git branch main", "master"),
        ("odd", "git branch other", "odd"),
        ("odd", "git checkout -q --detach", "odd"),
    ],
)
def test_the_default_without_a_remote(local, first, then, expected):
    repo = local.repo(branch=first)
    local.sh(then, repo)
    assert plan(local, repo).row.base_branch == expected


@pytest.mark.parametrize("options", [["--depth=1"], ["--single-branch"], ["--origin=company"]])
def test_a_base_or_branch_that_only_the_remote_has(local, options):
    theirs, repo = clone(local, *options)
    release = push(local, theirs, {"new": ""}, "HEAD:refs/heads/release/1")
    assert head(local, add(local, repo, "fix", "release/1").worktree_path) == release
    row = add(local, repo, "release/1")
    assert head(local, row.worktree_path) == release
    assert local.git(repo, "config", "branch.release/1.merge") == "refs/heads/release/1"
    assert "continues" in row.notes


def test_every_way_to_name_a_base(local):
    theirs, repo = clone(local)
    first = head(local, repo)
    local.git(repo, "tag", "-am", "One", "v1")
    ours = local.commit(repo, {"ours": ""})
    tagged = local.commit(theirs, {"theirs": ""})
    local.sh("git tag v2; git push -q origin v2", theirs)
    bases = {"v1": first, "v2": tagged, first[:8]: first, "origin/main": first, "main~1": first}
    for base, commit in {**bases, "HEAD": ours, "refs/heads/main": ours}.items():
        assert plan(local, repo, base=base).row.start_commit == commit, base
    for base in ("nope", "--all", "origin/nope", "a\nmain", "main:README.md"):
        with pytest.raises(
            ThurboxError, match=r"no branch, tag or commit .* default branch is main"
        ):
            plan(local, repo, base=base)


def test_a_base_that_tracks_another_branch_keeps_its_own_commits(local):
    theirs, repo = clone(local)
    local.git(repo, "checkout", "-qb", "feat", "--track", "origin/main")
    ours = local.commit(repo, {"ours": ""})
    push(local, theirs, {"theirs": ""})
    assert plan(local, repo, base="feat").row.start_commit == ours


def test_an_existing_branch_is_used_as_it_is(local):
    repo = local.repo()
    local.sh("git branch work; git tag work", repo)
    old = head(local, repo)
    local.commit(repo, {"new": ""})
    row = add(local, repo)
    assert (head(local, row.worktree_path), row.made_branch) == (old, False)
    assert local.git(row.worktree_path, "symbolic-ref", "HEAD") == "refs/heads/work"
    assert "already exists" in row.notes


@pytest.mark.parametrize(
    ("prepare", "branch", "cause"),
    [
        ("true", "main", "checked out in .*/app;"),
        ("git worktree add -q ../other", "other", "checked out in .*/other;"),
        ("git worktree add -q ../other; rm -r ../other", "other", "git worktree prune"),
        ("GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi --root", "main", "checked out in"),
        ("git branch fix", "fix/a", "beside fix;"),
        ("git branch fix/a", "fix", "beside fix/a;"),
        ("true", "origin/x", "would pass for a remote's; name it x"),
        ("git remote add origin /nowhere", "origin/x", "origin has no branch x"),
        ("true", "Fix the bug", "not a valid branch name; try 'fix-the-bug'"),
        ("true", "--force", "not a valid"),
        ("rm -rf .git; git init -q", "work", "no commits yet"),
        ("rm -rf .git", "work", "not a git repository"),
        (
            "rm -rf .git; echo 'gitdir: /gone' >.git",
            "work",
            # In the words of older and of newer git.
            "not a git repository: /gone|does not point to a valid repository: .*/app/.git",
        ),
    ],
)
def test_refusals_name_the_cause(local, prepare, branch, cause):
    repo = local.repo()
    local.sh(prepare, repo)
    with pytest.raises(ThurboxError, match=cause):
        plan(local, repo, branch)


def test_branch_names_are_judged_as_git_does(local):
    names = [
        "a",
        "a/b",
        "修复",
        "a.b",
        "a@b",
        "#1",
        "a;b",
        "a$(b)",
        "a.lock",
        "a.lock/b",
        ".a",
        "a.",
    ]
    names += ["a/.b", "a..b", "a//b", "/a", "a/", "-a", "a b", "a~", "a^", "a:", "a?", "a*", "a["]
    names += ["a\\b", "a@{b", "HEAD", "a\x7f", "a./b", ""]
    for name in names:
        accepted = local.git(local.home, "check-ref-format", "--branch", name, check=False)
        assert is_valid(name) == bool(accepted), name


@given(st.text())
@settings(max_examples=50, deadline=None, database=None, derandomize=True)
def test_any_title_gives_a_valid_name(title):
    assert is_valid(slug(title) or "work")
