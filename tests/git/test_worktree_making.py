"""Making a worktree in every layout, filling it, and rolling it back."""

import os
import sys

import pytest

from tests.support.repos import add, clone, head, plan, record_session, state_of, with_submodule
from thurbox.errors import ThurboxError
from thurbox.ops.checkouts import worktrees
from thurbox.ops.checkouts.repositories import locate

# How to get the layout from ~/app; the path given; its checkout; the repository.
LAYOUTS = {
    "subfolder": ("true", "app/src", "app", "app"),
    "symlink": ("ln -s app link", "link", "app", "app"),
    "inside .git": ("true", "app/.git/refs", "app", "app"),
    "linked worktree": ("git -C app worktree add -q ../side", "side/src", "side", "app"),
    "bare": ("git clone -q --bare app b.git", "b.git", "b.git", "b.git"),
    "mirror": ("git clone -q --mirror app b.git", "b.git", "b.git", "b.git"),
    "worktree of bare": (
        "git clone -q --bare app b.git; git -C b.git worktree add -q ../main",
        *("main", "main", "b.git"),
    ),
    "hidden bare": (
        "git clone -q --bare app p/.bare; echo 'gitdir: ./.bare' >p/.git; "
        "git -C p worktree add -q main",
        *("p/main", "p/main", "p"),
    ),
    "separate git dir": ("git clone -q --separate-git-dir store app s", "s/src", "s", "s"),
    "submodule": (
        "git init -q top; git -C top submodule -q add ~/app sub",
        *("top/sub", "top/sub", "top/sub"),
    ),
    "partial clone": (
        "git -C app config uploadpack.allowFilter true; "
        'git clone -qn --filter=blob:none "file://$HOME/app" p',
        *("p", "p", "p"),
    ),
    "odd path": ('mv app "my repo\'s.v2 \\$x"', *["my repo's.v2 $x"] * 3),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(local, core, layout):
    prepare, *paths = LAYOUTS[layout]
    given, checkout, repo = (f"{local.home}/{path}" for path in paths)
    local.repo(files={"src/a": "a\n"})
    local.sh(prepare)
    assert locate(core, "local", given)[1:] == (repo, checkout, True)
    row = add(local, given)
    assert (row.repo_path, row.base_branch, row.notes) == (repo, "main", "")
    assert local.read(f"{row.worktree_path}/src/a") == "a\n"
    local.write(f"{row.worktree_path}/src/a", "edited\n")
    before = state_of(local, row.worktree_path)
    worktrees.put_in_trash(core, row)
    assert worktrees.take_from_trash(core, row) == []
    assert state_of(local, row.worktree_path) == before


def test_a_sparse_checkout_stays_sparse(local):
    repo = local.repo(files={"in/a": "", "out/b": ""})
    local.git(repo, "sparse-checkout", "set", "in")
    folder = add(local, repo).worktree_path
    local.git(repo, "worktree", "add", "-q", "../by-git")
    assert sorted(os.listdir(folder)) == sorted(os.listdir(f"{local.home}/by-git"))
    assert local.git(folder, "status", "--porcelain") == ""


def test_the_callers_environment_and_settings_change_nothing(local, core):
    other, (_, repo) = local.repo("other"), clone(local)
    before = state_of(local, other)
    local.sh("""for setting in branch.autoSetupMerge=always color.ui=always fetch.prune=true \
        status.showUntrackedFiles=no core.logAllRefUpdates=false submodule.recurse=true; do
        git config --global "${setting%=*}" "${setting#*=}"; done""")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_DIR", f"{other}/.git")
        patch.setenv("GIT_WORK_TREE", other)
        patch.setenv("GIT_INDEX_FILE", f"{other}/.git/index")
        row = add(local, repo)
    assert local.git(row.worktree_path, "status", "--porcelain", "-b").count("...") == 0
    worktrees.unmake(core, row)
    assert local.git(repo, "branch", "--list", "work") == ""
    local.sh("git config --global --unset color.ui")
    assert state_of(local, other) == before


def test_the_post_checkout_hook_runs_as_under_git_and_may_fail(site):
    repo = site.repo()
    hook = f"{repo}/.git/hooks/post-checkout"
    site.write(hook, '#!/bin/sh\necho "$@" >ran\nsleep 600 &\necho no npm here >&2\nexit 3\n')
    site.run("chmod", "+x", hook)
    row = add(site, repo)
    assert site.read(f"{row.worktree_path}/ran") == f"{'0' * 40} {head(site, repo)} 1\n"
    assert row.notes == "the post-checkout hook failed: no npm here"


def test_included_files_are_copied_and_nothing_else(site):
    files = {".gitignore": ".env\nbig/\n", ".worktreeinclude": ".env\napps/api/.env\n"}
    repo = site.repo(files=files)
    site.sh("""mkdir -p big apps/api; echo 1 >.env; echo 2 >apps/api/.env; chmod 600 .env
        touch big/blob big/.env notes""", repo)  # fmt: skip
    folder = add(site, repo).worktree_path
    assert site.sh("cat .env apps/api/.env; ls; ls -l .env | cut -c-10", folder).split() == [
        *("1", "2", "apps", "-rw-------")
    ]


@pytest.mark.parametrize(
    ("listed", "copied"),
    [
        ("\ufeff.env\r\n# no\r\n\r\n  ./cfg/a b\\\\c.key \r\n", {".env", "cfg/a b\\c.key"}),
        (".env*\n!.env.prod", {".env", ".env.local"}),
        ("cfg/", {"cfg/a b\\c.key", "cfg/-x"}),
        ("**/.env\nmissing\n../outside\n/etc/passwd\nREADME.md", {".env"}),
        ("node_modules/x/.env", {"node_modules/x/.env"}),
        ("link", {"link"}),
    ],
)
def test_include_patterns(local, listed, copied):
    repo = local.repo(files={".gitignore": ".env*\ncfg/\nnode_modules\nlink\n", "README.md": "a"})
    for name in (".env", ".env.local", ".env.prod", "cfg/a b\\c.key", "cfg/-x", "../outside"):
        local.write(f"{repo}/{name}", "secret")
    local.write(f"{repo}/node_modules/x/.env", "secret")
    local.sh("ln -s ../outside link; echo edited >README.md", repo)
    local.write(f"{repo}/.worktreeinclude", listed)
    folder = add(local, repo).worktree_path
    assert set(local.git(folder, "ls-files", "-zom").split("\0")[:-1]) == copied
    assert {local.read(f"{folder}/{name}") for name in copied} == {"secret"}


def test_a_copy_stays_ignored_though_the_base_lacks_the_rule(local):
    repo = local.repo()
    local.sh("""printf '*.key\\nnotes' >.worktreeinclude; echo '*.key' >.gitignore
        touch '[a] *.key' notes""", repo)  # fmt: skip
    before = state_of(local, repo)
    for branch in ("one", "two"):
        status = local.git(add(local, repo, branch).worktree_path, "status", "-s", "--ignored")
        assert status == '?? notes\n!! "[a] *.key"'
    assert state_of(local, repo) == before
    assert local.read(f"{repo}/.git/info/exclude").count(".key") == 1


def test_submodules_are_filled_without_their_remotes(site):
    repo = with_submodule(site)
    site.commit(f"{repo}/lib", {"unpushed": "yes"})
    site.sh("git commit -qam bump; mv ~/lib ~/lib-offline; mv ~/deep ~/deep-offline", repo)
    row = add(site, repo)
    assert row.notes == ""
    assert site.sh("cat lib/unpushed lib/deep/deep.txt", row.worktree_path) == "yesdeep\n"
    assert site.git(f"{row.worktree_path}/lib", "remote", "get-url", "origin") == f"{site.home}/lib"


def test_submodules_that_the_checkout_lacks_are_cloned_or_reported(local):
    with_submodule(local)
    local.sh("git clone -q app fresh")
    row = add(local, f"{local.home}/fresh")
    assert local.read(f"{row.worktree_path}/lib/deep/deep.txt") == "deep\n"
    local.sh("mv lib gone")
    assert "submodule lib was not filled" in add(local, f"{local.home}/fresh", "b").notes


def test_making_twice_keeps_the_work(local, core):
    row = add(local, local.repo())
    local.write(f"{row.worktree_path}/README.md", "edited")
    worktrees.make(core, row)
    assert local.read(f"{row.worktree_path}/README.md") == "edited"


def test_a_failed_make_leaves_nothing(site, core):
    repo = site.repo(files={".gitattributes": "a filter=broken\n", "a": "a"})
    site.sh("git config filter.broken.smudge false; git config filter.broken.required true", repo)
    row = plan(site, repo).row
    with pytest.raises(ThurboxError, match="filter"):
        worktrees.make(core, row)
    for _ in range(2):
        worktrees.unmake(core, row)
    assert site.host.list_dir(site.host.worktrees_dir) == []
    assert site.host.list_dir(f"{repo}/.git/worktrees") == []
    assert site.git(repo, "branch") == "* main"


def test_the_loser_of_a_race_for_a_branch_spares_the_winner(local, core):
    repo = local.repo()
    loser = plan(local, repo).row
    winner = add(local, repo)
    before = state_of(local, winner.worktree_path)
    with pytest.raises(ThurboxError, match=f"checked out in {winner.worktree_path}"):
        worktrees.make(core, loser)
    worktrees.unmake(core, loser)
    assert state_of(local, winner.worktree_path) == before
    worktrees.put_in_trash(core, winner)
    worktrees.unmake(core, loser)
    assert local.git(repo, "branch", "--list", "work") == "  work"


def test_rolling_back_keeps_a_branch_that_was_there_before(local, core):
    repo = local.repo()
    local.git(repo, "branch", "work")
    worktrees.unmake(core, add(local, repo))
    assert local.git(repo, "branch", "--list", "work") == "  work"


def test_many_processes_at_once_all_succeed(world, local, core):
    theirs, repo = clone(local)
    local.sh("git commit -q --allow-empty -m new; git push -q origin HEAD", theirs)
    script = """if True:
        import sys
        from thurbox.ops import core
        from thurbox.ops.checkouts import worktrees
        core = core.Core()
        for branch in (sys.argv[2] + n for n in "123"):
            row, notes = worktrees.plan(core, "local", branch, sys.argv[1], branch, None)
            assert notes + worktrees.make(core, row) == [], notes"""
    for name in (letter + number for letter in "abcd" for number in "123"):
        record_session(local, repo, name)
    makers = [world.start([sys.executable, "-c", script, repo, name]) for name in "abcd"]
    assert [maker.wait() for maker in makers] == [0] * 4
    assert local.git(repo, "worktree", "list", "--porcelain").count(head(local, theirs)) == 12


def test_a_fork_carries_uncommitted_work(site, core):
    repo = with_submodule(site)
    site.commit(repo, dict.fromkeys(["edit", "both", "gone", "moved", "file", "dir/a", "out"], "1"))
    site.sh("""git checkout -qb feat; git commit -q --allow-empty -m ahead
        echo 2 >edit; echo 2 >both; git add both; echo 3 >both; rm gone; git mv moved 'new name'
        rm file; mkdir file; echo x >file/a; rm -r dir; ln -s file dir; git rm -q --cached out
        printf '\\0\\1' >binary; echo x >intended; git add -N intended; chmod +x edit
        cd lib; git commit -q --allow-empty -m only-here; echo 2 >lib.txt; git add .; touch new
        """, repo)  # fmt: skip
    before = [state_of(site, repo), state_of(site, f"{repo}/lib")]
    row = add(site, repo, "fork", start_at=repo)
    worktrees.carry_work(core, site.name, repo, row)
    assert [state_of(site, repo), state_of(site, f"{repo}/lib")] == before
    assert state_of(site, row.worktree_path) == before[0].replace("heads/feat", "heads/fork")
    assert before[1].endswith(state_of(site, f"{row.worktree_path}/lib"))
