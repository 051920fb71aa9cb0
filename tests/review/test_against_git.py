"""Drawn repositories and steps: the result is what plain git gives, and undo is exact.

`make test` tries a few seeds. `make test-faults` tries many.
"""

import os
import random
import shutil
from pathlib import Path

import pytest

from thurbox.errors import ThurboxError
from thurbox.ops.review.approval import approve
from thurbox.ops.review.reverting import discard
from thurbox.ops.review.sync import sync
from thurbox.ops.review.undo import undo

pytestmark = pytest.mark.thorough

SEEDS = range(int(os.environ.get("FAULT_EXAMPLES", "0")) * 3 or 15)
TRACKED = ["a.txt", "b.txt", "dir/c.txt", "dir/d.up", "e f.up"]
NEW = ["new.txt", "dir/new.up", "fresh/g.txt"]
LINES = "".join(f"line {number}\n" for number in range(12))
SETTINGS = [
    *("merge.ff false", "merge.autoStash true", "core.autocrlf true", "merge.log true"),
    *("core.splitIndex true", "rebase.autoStash true", "merge.conflictStyle diff3"),
]
ATTRIBUTES = ["*.txt text=auto", "*.txt text eol=crlf", "*.up filter=upper", "b.txt merge=union"]
HOOKS = {
    "commit-msg": 'echo "Ticket: 1" >>"$1"',
    "pre-commit": "! git diff --cached | grep -qi forbidden",
    "pre-merge-commit": "test ! -e fresh/g.txt",
}
# What a user would type. They have the session's folder in $W.
COMMIT = 'git -C "$W" add -A; git -C "$W" diff --cached --quiet || git -C "$W" commit -qm Work'
MERGE = "git merge -q --no-autostash --no-overwrite-ignore"
IN_A_SPARE = (
    'git worktree add -q --detach ../spare {}; cd ../spare; {}; new=$(git rev-parse HEAD); cd "$R"'
)
PLAIN = {
    "commit": COMMIT,
    "merge": IN_A_SPARE.format(
        "main", f"{MERGE} -m \"Merge branch 'work' into main\" $(git rev-parse work)"
    ),
    "squash": IN_A_SPARE.format(
        "main", f"{MERGE} --squash --ff work; git diff --cached --quiet || git commit -qm Work"
    ),
    "rebase": IN_A_SPARE.format("work", "git rebase -q main"),
    "discard": 'cd "$W"; git reset -q --hard $(git merge-base main work); git clean -fdq',
    "sync": 'cd "$W"; git merge -q --no-autostash -m "Merge main into work" $(git rev-parse main)',
}


def edit(draw, folder, path):
    """Two edits of one file are often the same, and may conflict or not."""
    file = Path(folder, path)
    file.parent.mkdir(exist_ok=True)
    if path in TRACKED and draw.random() < 0.15:
        return file.unlink(missing_ok=True)
    lines = (file.read_text() if file.exists() else LINES).splitlines(keepends=True)
    lines[draw.choice([0, 0, -1])] = draw.choices(["one\n", "two\n", "forbidden\n"], [20, 3, 1])[0]
    file.write_bytes("".join(lines).replace("\n", draw.choice(["\n", "\n", "\r\n"])).encode())
    return file.chmod(draw.choice([0o644, 0o644, 0o600, 0o755]))


def scatter(draw, desk, folder, most, fates):
    for path in draw.sample(TRACKED + NEW, draw.randint(0, most)):
        edit(draw, folder, path)
        fate = draw.choice(fates)
        if fate != "left":
            desk.site.git(folder, "add", "-A", "--", path, check=False)
        if fate == "edited again":
            edit(draw, folder, path)
        elif fate == "committed":
            desk.site.git(folder, "commit", "-qnm", f"Edit {path}", check=False)


def draw_repository(draw, desk):
    rules = "".join(f"{rule}\n" for rule in ATTRIBUTES if draw.random() < 0.4)
    desk.sh(
        desk.repo,
        "git config filter.upper.clean 'tr a-z A-Z'; git config filter.upper.smudge 'tr A-Z a-z'",
    )
    desk.site.commit(desk.repo, {**dict.fromkeys(TRACKED, LINES), ".gitattributes": rules})
    for setting in (each for each in SETTINGS if draw.random() < 0.25):
        desk.sh(desk.repo, f"git config {setting}")
    session = desk.session()
    scatter(draw, desk, desk.repo, 2, ["committed"])
    scatter(draw, desk, session.cwd, 4, ["left", "staged", "edited again", "committed"])
    Path(session.cwd, "always.txt").write_text("work\n")
    scatter(draw, desk, desk.repo, 3, ["left", "staged", "edited again"])
    for path in (p for p in TRACKED + NEW if Path(session.cwd, p).exists() and draw.random() < 0.1):
        Path(desk.repo, path).parent.mkdir(exist_ok=True)
        shutil.copy(f"{session.cwd}/{path}", f"{desk.repo}/{path}")
    for folder in (desk.repo, session.cwd):
        Path(folder, ".env").write_text(folder)
    for name in (name for name in HOOKS if draw.random() < 0.3):
        Path(desk.repo, ".git/hooks", name).write_text(f"#!/bin/sh\n{HOOKS[name]}\n")
        Path(desk.repo, ".git/hooks", name).chmod(0o755)
    return session


def files_in(folder):
    found = (
        path for path in Path(folder).rglob("*") if ".git" not in path.parts and path.is_file()
    )
    return {
        str(path.relative_to(folder)): (path.read_bytes(), path.stat().st_mode) for path in found
    }


def exactly(desk, *folders):
    refs = desk.sh(folders[0], "git for-each-ref refs/heads refs/tags refs/stash")
    return refs, [(files_in(each), desk.sh(each, "git ls-files -s")) for each in folders]


def history(desk, folder):
    return desk.sh(
        folder, "for b in main work; do git log --topo-order --format='%T %s %(trailers)' $b; done"
    )


def as_git_sees(desk, *folders):
    """The index, and the files in the form that git stores."""
    copy = 'cp "$(git rev-parse --git-path index)" ~/index; export GIT_INDEX_FILE=~/index'
    look = (
        f"git ls-files -s; {copy}; git add -A; git add --renormalize .; git ls-files -s; cat .env"
    )
    return [desk.sh(folder, look) for folder in folders]


def with_plain_git(desk, session, step):
    """In a copy of everything. Gives its two folders, and how far git got."""
    twin = Path(desk.site.home, "twin")
    repo, work = f"{twin}/app", f"{twin}/work"
    for source, target in ((desk.repo, repo), (session.cwd, work)):
        shutil.copytree(source, target, symlinks=True)
    entry = Path(repo, ".git/worktrees", Path(session.cwd).name)
    Path(work, ".git").write_text(f"gitdir: {entry}\n")
    (entry / "gitdir").write_text(f"{work}/.git\n")
    script = PLAIN[step]
    if step in ("merge", "squash", "rebase"):
        script = f"{COMMIT}; {script}; echo merged; {MERGE} --ff-only $new"
    said = desk.site.sh(f"R={repo} W={work}; {script}; echo finished", repo, check=False)
    return repo, work, said.split()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_step_gives_what_git_does_and_is_undone_exactly(desk, seed):
    draw, step = random.Random(seed), list(PLAIN)[seed % len(PLAIN)]
    session = draw_repository(draw, desk)
    folders = desk.repo, session.cwd
    before, old_history = exactly(desk, *folders), history(desk, desk.repo)
    *twins, progress = with_plain_git(desk, session, step)
    try:
        if step in ("discard", "sync"):
            {"discard": discard, "sync": sync}[step](desk.core, session)
        else:
            approve(desk.core, session, step, "Work")
    except ThurboxError as refusal:
        assert exactly(desk, *folders) == before
        # Unlike git, thurbox does not bring back a file that the user has deleted.
        is_deleted = "overwrite" in str(refusal) and desk.sh(desk.repo, "git ls-files --deleted")
        assert "finished" not in progress or is_deleted, refusal
        return
    if "finished" in progress:
        assert history(desk, desk.repo) == history(desk, twins[0])
        assert as_git_sees(desk, *folders) == as_git_sees(desk, *twins)
    else:
        # thurbox goes further only where git stops at uncommitted changes that fit the new commit.
        assert step == "sync" or "merged" in progress
    if history(desk, desk.repo) == old_history and step == "sync":
        assert exactly(desk, *folders) == before
        return
    for folder in folders:
        Path(folder, "later").write_text("kept")
    undo(desk.core, session)
    for folder in folders:
        assert Path(folder, "later").read_text() == "kept"
        Path(folder, "later").unlink()
    assert exactly(desk, *folders) == before
