"""A new worktree gets what the user's own `git worktree add` would: filters and hooks."""

import pytest

from tests.support.repos import add, head, state_of
from thurbox.git import worktree
from thurbox.git.repository import Repository
from thurbox.ops.checkouts.worktrees import put_in_trash, take_from_trash

HOOK = '#!/bin/sh\necho "$@" >>ran\n'


def encrypted(site):
    repo = site.repo()
    site.sh("git-crypt init", repo)
    site.commit(repo, {".gitattributes": "secret filter=git-crypt\n", "secret": "one\n"})
    return repo


def is_encrypted(site, checkout):
    return site.sh("git cat-file blob HEAD:secret | head -c 9", checkout) == "\0GITCRYPT"


def test_an_unlocked_git_crypt_repository_works(site, core):
    repo = encrypted(site)
    row = add(site, repo)
    assert (site.read(f"{row.worktree_path}/secret"), row.notes) == ("one\n", "")
    site.commit(row.worktree_path, {"secret": "two\n"})
    assert is_encrypted(site, row.worktree_path)
    site.write(f"{row.worktree_path}/secret", "three\n")
    before = state_of(site, row.worktree_path)
    put_in_trash(core, row)
    take_from_trash(core, row)
    assert state_of(site, row.worktree_path) == before


@pytest.mark.parametrize("damage", ['rm -rf "$PWD"', "git worktree remove -f ."])
def test_a_rebuilt_git_crypt_worktree_is_unlocked(local, core, damage):
    row = add(local, encrypted(local))
    local.sh(damage, row.worktree_path)
    put_in_trash(core, row)
    take_from_trash(core, row)
    assert local.sh("cat secret; git status -s", row.worktree_path) == "one\n"


def test_locking_a_worktree_leaves_the_users_key(local):
    repo = encrypted(local)
    local.sh("git-crypt lock", add(local, repo).worktree_path)
    assert local.exists(f"{repo}/.git/git-crypt/keys/default")


def test_a_detached_worktree_has_filters_and_runs_no_hook(local, core):
    repo, folder = encrypted(local), f"{local.home}/landing"
    local.write(f"{repo}/.git/hooks/post-checkout", HOOK)
    local.sh("chmod +x .git/hooks/post-checkout", repo)
    repository = Repository(local.host, repo, f"{repo}/.git", core.paths.locks)
    worktree.add_worktree(repository, folder, "main", detach=True)
    assert local.sh("cat secret; git status -sb", folder) == "one\n## HEAD (no branch)\n"


def test_lfs_files_are_checked_out_whole(site):
    repo = site.repo()
    site.sh("git lfs install --local; git lfs track '*.bin'", repo)
    site.commit(repo, {"a.bin": "large\n"})
    row = add(site, repo)
    assert (site.sh("cat a.bin; git status -s", row.worktree_path), row.notes) == ("large\n", "")


@pytest.mark.parametrize("has_hook_run", [True, False])
@pytest.mark.parametrize("path", [None, ".husky/_", "~/hooks"])
def test_post_checkout_runs_once_wherever_the_hooks_are(local, monkeypatch, path, has_hook_run):
    if not has_hook_run:
        monkeypatch.setattr(worktree, "_FIRST_WITH_HOOK_RUN", (99,))
    repo = local.repo(files={".gitignore": ".husky\n"})
    folder = path or ".git/hooks"
    local.sh(f"mkdir -p {folder}; printf '{HOOK}' >{folder}/post-checkout", repo)
    local.sh(f"chmod +x {folder}/post-checkout", repo)
    if path:
        local.git(repo, "config", "core.hooksPath", path)
    row = add(local, repo)
    assert local.read(f"{row.worktree_path}/ran") == f"{'0' * 40} {head(local, repo)} 1\n"


def test_hooks_in_the_configuration_run_as_under_git(local):
    """git runs them from 2.54 on."""
    repo = local.repo()
    local.git(repo, "config", "hook.note.event", "post-checkout")
    local.git(repo, "config", "hook.note.command", "echo >>ran")
    local.git(repo, "worktree", "add", "-q", "../by-git")
    look = "cat ran || echo none"
    assert local.sh(look, add(local, repo).worktree_path) == local.sh(look, f"{local.home}/by-git")
