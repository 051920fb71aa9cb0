"""Nothing in a worktree is lost in the trash, and a purge destroys nothing else."""

import itertools
import os
from functools import partial

import pytest

from tests.git.killing import is_killed
from tests.support.repos import add, head, state_of, with_submodule
from tests.support.site import hidden_site
from thurbox.errors import ThurboxError
from thurbox.git import folders
from thurbox.ops.checkouts.worktrees import (
    drop_caches,
    purge,
    put_in_trash,
    refuse_if_damaged,
    take_from_trash,
    trash_size,
)
from thurbox.store.worktrees import Worktree

WORK = """echo 1 >done; git add done; git commit -qm unpushed
echo edit >README.md; echo staged >staged; git add staged; echo more >>staged
echo new >untracked; echo KEY=1 >.env"""
CONFLICT = """git checkout -qb other; echo theirs >README.md; git commit -qam theirs
git checkout -q work; echo ours >README.md; git commit -qam ours; echo 2 >two; git add two
git commit -qm two; echo edit >>.gitignore
"""
TAG = "Signature: 8a477f597d28d172789f06886806bc55"


def worktree(site, script=WORK):
    repo = site.repo(files={"README.md": "hello\n", ".gitignore": ".env\n"})
    row = add(site, repo)
    site.sh(script, row.worktree_path)
    return repo, row


def tidy(site, repo):
    site.sh("git worktree prune; git reflog expire --expire=now --all; git gc -q --prune=now", repo)


def listed(site, repo):
    return [line.split()[0] for line in site.git(repo, "worktree", "list").split("\n")]


def reachable_text(site, repo):
    """All that `git push --mirror` would send."""
    return site.sh("git log --all -m -p", repo)


def test_everything_comes_back_though_the_branch_was_deleted_and_collected(site, core):
    repo, row = worktree(site)
    before = state_of(site, row.worktree_path)
    put_in_trash(core, row)
    assert not site.exists(row.worktree_path)
    name = row.worktree_path.split("/")[-1]
    assert site.host.list_dir(f"{site.host.data_dir}/trash") == [name, f"{name}.git"]
    assert listed(site, repo) == [repo]
    assert trash_size(core, row) > 0
    site.git(repo, "branch", "-qD", "work")
    tidy(site, repo)
    assert take_from_trash(core, row) == []
    assert state_of(site, row.worktree_path) == before
    assert site.read(f"{row.worktree_path}/.env") == "KEY=1\n"
    assert site.git(repo, "for-each-ref", "refs/thurbox") == ""
    assert "locked" not in site.git(repo, "worktree", "list")
    assert site.host.list_dir(f"{site.host.data_dir}/trash") == []
    site.git(repo, "fsck")


@pytest.mark.parametrize(
    ("start", "finish"),
    [
        ("git rebase --autostash other", "git rebase --continue"),
        ("git rebase --apply --autostash other", "git rebase --continue"),
        ("git merge --autostash other", "git commit -q --no-edit"),
    ],
)
def test_a_conflict_can_be_finished_after_a_restore(local, core, start, finish):
    repo, row = worktree(local, f"{CONFLICT}! {start}")
    before = state_of(local, row.worktree_path)
    put_in_trash(core, row)
    assert "edit" not in reachable_text(local, repo)
    local.git(repo, "branch", "-qD", "work", "other")
    tidy(local, repo)
    take_from_trash(core, row)
    assert state_of(local, row.worktree_path) == before
    local.sh(
        f"echo both >README.md; git add README.md; GIT_EDITOR=true {finish}", row.worktree_path
    )
    result = local.sh("git branch --show-current; cat two .gitignore", row.worktree_path)
    assert result.split() == ["work", "2", ".env", "edit"]


@pytest.mark.parametrize(
    "script",
    [
        "git checkout -q --detach; git commit -q --allow-empty -m loose",
        "git checkout -qb agents-own; git commit -q --allow-empty -m own",
        "git branch -m renamed",
        "git checkout -q --orphan unborn",
        "git bisect start",
        "git worktree add -q --detach inner",
        "git worktree add -q inner; cd inner; echo x >x; git add x",
        "git worktree lock --reason mine .",
        "git worktree lock .",
        "git commit -q --allow-empty -m dropped; git reset -q HEAD^",
        "echo x >x; git add x; git write-tree; git update-index --split-index",
    ],
)
def test_whatever_the_agent_checked_out_comes_back(local, core, script):
    repo, row = worktree(local, script)
    look = "git status -sb; git bisect log || true; git worktree list --porcelain"
    before = local.sh(look, row.worktree_path)
    put_in_trash(core, row)
    assert listed(local, repo) == [repo]
    tidy(local, repo)
    assert take_from_trash(core, row) == []
    assert local.sh(look, row.worktree_path) == before
    local.git(repo, "fsck")


@pytest.mark.parametrize(
    "meanwhile",
    [
        "git checkout -q work",
        "git branch -f work main",
        "git branch -qD work; git branch work/other",
    ],
)
def test_a_branch_that_was_taken_is_left_alone(local, core, meanwhile):
    repo, row = worktree(local)
    before = state_of(local, row.worktree_path)
    put_in_trash(core, row)
    local.sh(meanwhile, repo)
    main = state_of(local, repo)
    assert "work-restored" in take_from_trash(core, row)[0]
    assert Worktree.get().branch == "work-restored"
    assert state_of(local, row.worktree_path) == before.replace("heads/work", "heads/work-restored")
    assert state_of(local, repo) == main


@pytest.mark.parametrize(
    ("damage", "survivors"),
    [
        ("rm .git", {"done", "staged", "untracked"}),
        ('rm -r "$(git rev-parse --git-dir)"', {"done", "staged", "untracked"}),
        ('rm -rf "$PWD"', {"done", "staged"}),
        ("git worktree remove -f .", {"done"}),
    ],
)
def test_a_worktree_that_the_agent_broke_comes_back_working(local, core, damage, survivors):
    _, row = worktree(local, f"{WORK}\n{damage}")
    put_in_trash(core, row)
    take_from_trash(core, row)
    assert set(local.sh("ls", row.worktree_path).split()) == {"README.md", *survivors}
    status = local.git(row.worktree_path, "status", "--porcelain", "-b")
    assert status.startswith("## work")
    assert "D " not in status


def test_lfs_content_outlives_a_prune(site, core):
    repo = site.repo()
    site.sh("git lfs install --local; git lfs track '*.bin'; git add .; git commit -qm LFS", repo)
    row = add(site, repo)
    site.sh("""echo committed >a.bin; git add .; git commit -qm a
        echo staged >b.bin; git add .; echo edited >b.bin""", row.worktree_path)  # fmt: skip
    put_in_trash(core, row)
    site.sh("git branch -qD work; git lfs prune", repo)
    assert "staged" not in site.sh("find .git/lfs/objects -type f -exec cat {} +", repo)
    tidy(site, repo)
    take_from_trash(core, row)
    from_index = "cat b.bin; rm *.bin; git checkout -q .; cat a.bin b.bin"
    assert site.sh(from_index, row.worktree_path).split() == ["edited", "committed", "staged"]


REWRITE = """FILTER_BRANCH_SQUELCH_WARNING=1 git filter-branch --msg-filter 'echo new' -- --all
git for-each-ref --format='delete %(refname)' refs/original | git update-ref --stdin"""


def test_the_work_follows_a_rewritten_history(site, core):
    repo, row = worktree(site, f"{WORK}; git mv done moved")
    look = "git status -sb --ignored; git diff; git diff --cached"
    before = site.sh(look, row.worktree_path)
    put_in_trash(core, row)
    site.sh(REWRITE, repo)
    tidy(site, repo)
    assert "no longer has the commits" in take_from_trash(core, row)[0]
    assert site.sh(look, row.worktree_path) == before
    assert site.git(row.worktree_path, "log", "--format=%s") == "new\nnew"
    site.sh("git fsck; git gc -q", repo)


def test_an_autostash_outlives_a_rewritten_history(local, core):
    repo, row = worktree(local, f"{CONFLICT}! git rebase --autostash other")
    put_in_trash(core, row)
    local.sh(REWRITE, repo)
    tidy(local, repo)
    patch = take_from_trash(core, row)[1].rpartition(" ")[2]
    local.git(row.worktree_path, "apply", patch)
    assert local.sh("cat .gitignore; git show work:two", row.worktree_path) == ".env\nedit\n2\n"
    local.sh("git fsck; git gc -q", repo)


def test_the_work_comes_back_to_a_fresh_clone(local, core):
    repo, row = worktree(local)
    put_in_trash(core, row)
    local.sh("git clone -q --no-local --single-branch app new; rm -rf app; mv new app")
    take_from_trash(core, row)
    status = local.git(row.worktree_path, "status", "-sb").split("\n")
    assert status == ["## work", " M README.md", "AM staged", "?? done", "?? untracked"]
    local.git(repo, "fsck")


def test_an_entry_that_cannot_be_parked_is_locked_instead(local, core):
    repo, row = worktree(local)
    before = state_of(local, row.worktree_path)
    local.write(f"{repo}/.git/refs/thurbox", "in the way")
    put_in_trash(core, row)
    local.sh("rm .git/refs/thurbox", repo)
    assert not local.exists(row.worktree_path)
    tidy(local, repo)
    assert take_from_trash(core, row) == []
    assert state_of(local, row.worktree_path) == before
    assert "locked" not in local.git(repo, "worktree", "list")


def test_an_entry_moves_between_file_systems(world, core):
    site = hidden_site(world)
    repo = f"{world.root}/app"
    site.sh(f"git clone -q --recursive {with_submodule(site)} {repo}")
    row = add(site, repo)
    commit = site.commit(f"{row.worktree_path}/lib", {"only-here": "yes"})
    site.sh(WORK, row.worktree_path)
    before = state_of(site, row.worktree_path)
    put_in_trash(core, row)
    assert listed(site, repo) == [repo]
    tidy(site, repo)
    assert take_from_trash(core, row) == []
    assert state_of(site, row.worktree_path) == before
    assert head(site, f"{row.worktree_path}/lib") == commit


def test_files_outlive_their_repository(local, core):
    repo, row = worktree(local)
    before = state_of(local, row.worktree_path)
    local.sh("mv app moved")
    put_in_trash(core, row)
    assert not drop_caches(core, row)
    assert f"{repo} is gone" in take_from_trash(core, row)[0]
    local.git(f"{local.home}/moved", "worktree", "repair", row.worktree_path)
    put_in_trash(core, row)
    assert take_from_trash(core, row) == []
    assert state_of(local, row.worktree_path) == before
    put_in_trash(core, row)
    purge(core, row)
    assert trash_size(core, row) == 0


def test_a_repository_that_moved_while_its_worktree_was_in_the_trash(local, core):
    _, row = worktree(local)
    before = state_of(local, row.worktree_path)
    put_in_trash(core, row)
    local.sh("mv app moved")
    take_from_trash(core, row)
    local.git(f"{local.home}/moved", "worktree", "repair", row.worktree_path)
    refuse_if_damaged(core, row)
    assert state_of(local, row.worktree_path) == before


def test_a_worktree_that_the_user_moved_is_theirs(local, core):
    _, row = worktree(local, f"{WORK}\ngit worktree move . ~/mine")
    before = state_of(local, f"{local.home}/mine")
    put_in_trash(core, row)
    with pytest.raises(ThurboxError, match=r"was moved to .*/mine"):
        take_from_trash(core, row)
    purge(core, row)
    assert state_of(local, f"{local.home}/mine") == before


def test_what_appears_at_the_old_path_is_never_destroyed(local, core):
    _, row = worktree(local)
    put_in_trash(core, row)
    local.write(f"{row.worktree_path}/late", "1")
    assert "-found" in take_from_trash(core, row)[0]
    assert local.read(f"{row.worktree_path}-found/late") == "1"
    put_in_trash(core, row)
    local.write(f"{row.worktree_path}/later", "2")
    purge(core, row)
    assert local.read(f"{row.worktree_path}/later") == "2"


def test_a_submodules_own_commit_survives_the_trash_and_even_a_purge(site, core):
    repo = with_submodule(site)
    row = add(site, repo)
    commit = site.commit(f"{row.worktree_path}/lib", {"only-here": "yes"})
    site.git(row.worktree_path, "commit", "-qam", "Bump")
    put_in_trash(core, row)
    tidy(site, repo)
    take_from_trash(core, row)
    assert head(site, f"{row.worktree_path}/lib") == commit
    put_in_trash(core, row)
    purge(core, row)
    site.sh("git merge -q work; git submodule -q update", repo)
    assert site.read(f"{repo}/lib/only-here") == "yes"


@pytest.mark.parametrize("changed", ["lib", "lib/deep"])
def test_a_purge_keeps_the_commits_of_a_submodule_that_the_main_checkout_lacks(
    local, core, changed
):
    local.sh(f"git clone -q {with_submodule(local)} bare-bones")
    row = add(local, repo := f"{local.home}/bare-bones")
    local.commit(f"{row.worktree_path}/{changed}", {"only-here": "yes"})
    local.sh("git -C lib commit -qam Bump || :; git commit -qam Bump", row.worktree_path)
    put_in_trash(core, row)
    purge(core, row)
    local.sh("git merge -q work; git submodule -q update --init --recursive", repo)
    assert local.sh(f"git status -s; cat {changed}/only-here", repo) == "yes"


@pytest.mark.parametrize(
    ("mishap", "remedy"),
    [
        ("mv app away", "mv away app"),
        ("git -C app/lib config receive.hideRefs refs/thurbox", "true"),
    ],
)
def test_a_purge_keeps_submodule_commits_that_the_repository_cannot_take(
    local, core, mishap, remedy
):
    row = add(local, repo := with_submodule(local))
    commit = local.commit(f"{row.worktree_path}/lib", {"only-here": "yes"})
    put_in_trash(core, row)
    local.sh(mishap)
    [note] = purge(core, row)
    assert trash_size(core, row) == 0
    local.sh(remedy)
    local.git(f"{repo}/lib", "fetch", "-q", note.rpartition(" from ")[2])
    assert local.git(f"{repo}/lib", "rev-parse", "FETCH_HEAD") == commit


def test_a_purge_without_the_repository_keeps_no_submodule_that_has_nothing_new(local, core):
    row = add(local, with_submodule(local))
    put_in_trash(core, row)
    local.sh("rm -rf app")
    assert purge(core, row) == []
    assert local.sh("find . -name objects", local.host.data_dir) == ""


def test_purge_keeps_the_branch_and_nothing_else(site, core):
    repo, row = worktree(site, f"{WORK}; git worktree add -q --detach inner")
    tip = head(site, row.worktree_path)
    put_in_trash(core, row)
    for _ in range(2):
        purge(core, row)
    assert site.host.list_dir(f"{site.host.data_dir}/trash") == []
    assert site.host.list_dir(f"{repo}/.git/worktrees") == []
    refs = site.git(repo, "for-each-ref", "--format=%(refname:short)")
    assert (refs.split(), site.git(repo, "rev-parse", "work")) == (["main", "work"], tip)


@pytest.mark.parametrize("file", ["HEAD", "index"])
def test_a_broken_entry_stops_neither_the_trash_nor_a_purge(local, core, file):
    repo, row = worktree(local, f'{WORK}; echo junk >"$(git rev-parse --git-dir)/{file}"')
    put_in_trash(core, row)
    assert not local.exists(row.worktree_path)
    purge(core, row)
    assert local.host.list_dir(f"{repo}/.git/worktrees") == []


def test_only_ignored_caches_are_dropped(site, core):
    ignored = "/node_modules\n/web/node_modules\nbuild/\ndata/\nlinked/\n/forced/\n/mixed/*.o\n"
    _, row = worktree(site, "true")
    caches = ["node_modules/a", "web/node_modules/a", "build/deep/target/a", ".venv/a"]
    work = ["build/report", "data/a", "vendor/node_modules/a", "forced/node_modules/a", "tagged/a"]
    work += ["mixed/a.c", "mixed/a.o", "data/clone/node_modules/a", "../kept/node_modules/a"]
    work += ["build/.venv/src/editable/a"]
    site.sh(f"""printf '{ignored}' >.gitignore
        for file in {" ".join(caches + work)}; do mkdir -p "${{file%/*}}"; echo x >"$file"; done
        for dir in . build/deep/target tagged mixed; do echo '{TAG}' >$dir/CACHEDIR.TAG; done
        echo '*' >.venv/.gitignore; echo notes >data/CACHEDIR.TAG; ln -s "$PWD/../kept" build/link
        git add -f forced; git init -q data/clone; git init -q build/.venv/src/editable
        chmod a-w node_modules""", row.worktree_path)  # fmt: skip
    put_in_trash(core, row)
    assert [drop_caches(core, row), drop_caches(core, row)] == [True, False]
    take_from_trash(core, row)
    left = site.sh(f"ls {' '.join(caches + work)}", row.worktree_path, check=False)
    assert set(left.split()) == set(work)


def test_worktrees_on_another_file_system_are_not_copied(world, core):
    site = hidden_site(world)
    world.configure("hosts.toml", f'worktrees_dir = "{world.root}/elsewhere"')
    _, row = worktree(site)
    inode = os.stat(f"{row.worktree_path}/.env").st_ino
    put_in_trash(core, row)
    assert trash_size(core, row) > 0
    assert not site.exists(row.worktree_path)
    take_from_trash(core, row)
    assert os.stat(f"{row.worktree_path}/.env").st_ino == inode
    put_in_trash(core, row)
    purge(core, row)
    assert os.listdir(world.root / "elsewhere") == []


@pytest.mark.thorough
def test_a_purge_that_is_killed_at_any_step_still_keeps_detached_commits(local, core):
    repo, row = worktree(local, "git checkout -q --detach; git commit -q --allow-empty -m loose")
    commit = head(local, row.worktree_path)
    put_in_trash(core, row)
    for allowed in itertools.count():
        if not is_killed(local.host, partial(purge, core, row), allowed):
            break
        local.git(repo, "prune")
    assert allowed > 3
    refs = local.git(repo, "for-each-ref", "--points-at", commit, "--format=%(refname)")
    assert refs == "refs/heads/work-detached"
    assert local.host.list_dir(f"{local.host.data_dir}/trash") == []


@pytest.mark.parametrize("is_one_file_system", [True, False])
@pytest.mark.thorough
def test_a_crash_after_any_step_loses_nothing(local, core, monkeypatch, is_one_file_system):
    if not is_one_file_system:
        monkeypatch.setattr(folders, "can_rename", lambda *_: False)
    repo, row = worktree(local, f"{CONFLICT}! git rebase --autostash other; touch x; git add x")
    look = 'git status; cat "$(git rev-parse --git-path rebase-merge/head-name)"; git branch'
    before = local.sh(look, row.worktree_path)

    for allowed in itertools.count():
        cut_short = False
        for step in (put_in_trash, take_from_trash):
            cut_short |= is_killed(local.host, partial(step, core, row), allowed)
            local.git(repo, "worktree", "prune")
            if listed(local, repo) == [repo]:  # git prunes the autostash of any live worktree.
                local.git(repo, "prune")
            step(core, row)
        assert local.sh(look, row.worktree_path) == before
        if not cut_short:
            break
    assert allowed > 5
    local.git(repo, "fsck")
    finish = "git add .; GIT_EDITOR=true git rebase --continue >&2; cat .gitignore"
    assert local.sh(finish, row.worktree_path) == ".env\nedit\n"
    assert local.host.list_dir(f"{local.host.data_dir}/trash") == []
