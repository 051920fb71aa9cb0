"""What the pickers are offered."""

import subprocess
import sys

import pytest

from tests.support.repos import clone, push
from thurbox.errors import NotFound
from thurbox.ops.checkouts import repositories
from thurbox.ops.checkouts.repositories import locate


def test_locating_folders(site, core):
    repo = site.repo(files={"src/a": ""})
    assert locate(core, site.name, "~/app/src/") == (f"{repo}/src", repo, repo, True)
    assert locate(core, site.name, "~") == (site.home, site.home, site.home, False)
    with pytest.raises(NotFound, match="nope does not exist"):
        locate(core, site.name, "~/nope")
    with pytest.raises(NotFound, match="is a file"):
        locate(core, site.name, f"{repo}/src/a")


def test_the_common_cases_do_not_load_gitpython(local):
    probe = """if True:
        import sys
        from thurbox.ops import core
        from thurbox.ops.checkouts import changes, repositories
        for path in sys.argv[1:]:
            repositories.locate(core.Core(), "local", path)
        assert "git" not in sys.modules"""
    subprocess.run([sys.executable, "-c", probe, local.home, local.repo()], check=True)


def test_branches_and_free_names(site, core):
    theirs, repo = clone(site)
    push(site, theirs, {"a": ""}, "HEAD:refs/heads/fix-login-2")
    site.sh("""git fetch -q; git checkout -qb fix-login; git branch docs/a
        GIT_COMMITTER_DATE='4000000000 +0000' git commit -q --allow-empty -m new
        """, repo)  # fmt: skip
    expected = ["fix-login", "docs/a", "main", "origin/fix-login-2"]
    assert repositories.branches(core, site.name, repo) == expected
    assert repositories.branches(core, site.name, site.home) == []
    names = {"Fix: login!": "fix-login-3", "docs": "docs-2", "🐛": "work", "修复登录": "修复登录"}
    for title, name in {**names, "word " * 30: "-".join(["word"] * 8)}.items():
        assert repositories.free_branch_name(core, site.name, [repo], title) == name


def test_nearby_repositories_and_completion(site, core):
    wanted = ["app", "code/a b", "code/host/org/deep", "stuff/b"]
    for name in (*wanted, "app/inner", "stuff/too/deep", ".hidden/c"):
        site.run("mkdir", "-p", f"{site.home}/{name}/.git")
    assert repositories.nearby_repositories(core, site.name) == [f"{site.home}/{n}" for n in wanted]
    completions = {"~/co": ["~/code"], "~/code/": ["~/code/a b", "~/code/host"], "~/*": []}
    for typed, expected in {**completions, "~/.hi": ["~/.hidden"], "/nope/x": []}.items():
        assert repositories.subfolders(core, site.name, typed) == expected


def test_a_repository_may_be_named_by_its_git_folder(core, local):
    repo = local.repo()
    assert locate(core, "local", f"{repo}/.git/") == (repo, repo, repo, True)
