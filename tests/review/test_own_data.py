"""Checkpoints and undo records live in thurbox's data folder, and depend on little else."""

import pytest

from tests.review.desk import FILES
from tests.support.released import Released
from tests.support.waiting import until
from thurbox.ops.checkouts import checkpoints
from thurbox.ops.refs import find_session
from thurbox.ops.review.reading import Review
from thurbox.ops.review.report import report
from thurbox.ops.review.reverting import discard, revert
from thurbox.ops.review.undo import undo
from thurbox.ops.sessions import deletion, trash
from thurbox.store.events import Event
from thurbox.store.host_upgrades import HostUpgrade

TIDY = "git reflog expire --expire=now --all; git gc -q --prune=now"
LFS = """git lfs install --local >&2; git lfs track '*.bin' >&2
echo one >f.bin; git add .; git commit -qm lfs"""
PRUNE = "git lfs prune >&2"


def purge(desk, session):
    deletion.delete_session(desk.core, session, force=True)
    trash.purge(desk.core, [session])


def kibibytes(desk, folder):
    return int(desk.site.sh(f"du -sk '{folder}' || echo 0").split()[0])


def test_nothing_uncommitted_reaches_the_users_repository(any_desk):
    desk = any_desk
    desk.sh(desk.repo, f"{LFS}; echo SECRET >creds.json; echo SECRET >creds.bin")
    look = "find .git/objects .git/lfs/objects -type f | sort"
    before = desk.sh(desk.repo, look)
    session = desk.plain()
    desk.turn(session, "echo SECRET >agents")
    report(desk.core, session, "unseen")
    discard(desk.core, session)
    deletion.delete_session(desk.core, session, force=True)
    assert desk.sh(desk.repo, look) == before
    assert "SECRET" not in desk.sh(desk.repo, "git log --all -p")


def test_checkpoints_keep_to_their_budget_and_a_purge_frees_them(any_desk):
    desk, data = any_desk, any_desk.site.host.data_dir
    desk.site.world.configure("settings.toml", "checkpoint_budget_mib = 2")
    session, size = desk.session(), kibibytes(desk, f"{desk.repo}/.git/objects")
    desk.turn(session, "head -c 3000000 /dev/urandom >discarded")
    lost = desk.state(session)
    discard(desk.core, session)
    for _ in range(8):
        last = desk.turn(session, "head -c 400000 /dev/urandom >noise")
    assert kibibytes(desk, f"{data}/checkpoints") <= 2048
    assert kibibytes(desk, f"{desk.repo}/.git/objects") == size
    assert revert(desk.core, session, last).files == ["noise"]
    revert(desk.core, session, checkpoints.history(session.id)[0].id)
    for _ in range(2):
        undo(desk.core, session)
    desk.sh(session, "rm noise")
    undo(desk.core, session)
    assert desk.state(session) == lost
    purge(desk, session)
    assert desk.site.sh(f"find {data}/checkpoints {data}/undo -mindepth 1") == ""


def test_a_purge_leaves_what_another_session_in_the_folder_needs(desk):
    one = desk.plain("one")
    desk.turn(one, "head -c 900000 /dev/urandom >noise")
    desk.turn(one, "rm noise; echo 1 >shared")
    two = desk.plain("two")
    start = desk.turn(two, "echo 2 >shared")
    purge(desk, one)
    assert kibibytes(desk, f"{desk.site.host.data_dir}/checkpoints") < 500
    revert(desk.core, two, start)
    assert desk.sh(desk.repo, "cat shared") == "1"


def test_lfs_content_outlives_a_prune(any_desk):
    desk = any_desk
    desk.sh(desk.repo, LFS)
    session = desk.session()
    desk.turn(session, "echo two >f.bin; git commit -qam two")
    at_two = desk.turn(session, "echo three >f.bin; git add f.bin; echo four >f.bin")
    before = desk.state(session)
    discard(desk.core, session)
    desk.sh(desk.repo, f"{TIDY}; {PRUNE}")
    revert(desk.core, session, at_two)
    assert desk.sh(session, "cat f.bin") == "two"
    for _ in range(2):
        undo(desk.core, session)
    assert desk.state(session) == before
    assert (
        desk.sh(session, "git restore f.bin; cat f.bin; git reset -q --hard; cat f.bin")
        == "three\ntwo"
    )


def test_checkpoints_outlive_rewritten_history(desk):
    desk.site.commit(desk.repo, {"deep/er/file": "first\n"})
    session = desk.session()
    start = desk.turn(session, "echo own >deep/own; git add .; git commit -qm own")
    committed = desk.turn(session, "true")
    desk.sh(desk.repo, "echo rewritten >deep/er/file; git commit -qa --amend -m again")
    desk.sh(session, f"git reset -q --hard main; {TIDY}")
    revert(desk.core, session, committed)
    assert desk.sh(session, "cat deep/er/file deep/own") == "first\nown"
    assert revert(desk.core, session, start).files == ["deep/own"]


def test_a_revert_gives_back_bytes_that_a_filter_would_change(any_desk):
    desk = any_desk
    desk.sh(desk.repo, "git config filter.strip.clean 'sed /^out/d'")
    desk.site.commit(desk.repo, {".gitattributes": "* text eol=lf\nbook filter=strip\n"})
    session = desk.session()
    desk.turn(session, r"printf 'in\nout 1\n' >book; printf 'c\r\n' >b.txt; git commit -qam crlf")
    before = desk.sh(session, "chmod 600 b.txt; cksum book b.txt; ls -l b.txt | cut -c1-10")
    start = desk.turn(session, r"printf 'in\nout 2\n' >book; echo other >b.txt")
    revert(desk.core, session, start)
    assert desk.sh(session, "cksum book b.txt; ls -l b.txt | cut -c1-10") == before


@pytest.mark.parametrize("site", ["exec"], indirect=True)
@pytest.mark.parametrize("kind", ["session", "plain"])
def test_a_checkpoint_on_a_host_takes_four_round_trips(any_desk, kind, monkeypatch):
    desk, calls = any_desk, []
    session, run = getattr(desk, kind)(), desk.site.host._run
    desk.sh(session, "echo 1 >>a.txt; rm b.txt; echo n >n; echo c >c; git add c; git commit -qm c")
    monkeypatch.setattr(desk.site.host, "_run", lambda *call: calls.append(call) or run(*call))
    row = checkpoints.record(desk.core, session, "prompt", "")
    assert (row.folders[session.cwd]["changed"], len(calls)) == (["a.txt", "b.txt", "c", "n"], 4)


def test_a_missed_checkpoint_is_shown(desk):
    session = desk.session()
    desk.sh(
        session,
        "echo x >x; git config filter.broken.clean false; git config filter.broken.required true",
    )
    desk.sh(session, "echo 'x filter=broken' >.gitattributes")
    for _ in range(2):
        checkpoints.before_prompt(desk.core, session, 0)
    desk.sh(session, "rm .gitattributes")
    [_, missed] = checkpoints.list_checkpoints(desk.core, session)
    assert missed.kind == "missed" and "filter 'broken' failed" in missed.label
    assert report(desk.core, session, "branch")["missed_checkpoint"] == missed.label
    assert Event.select().where(Event.kind == "checkpoint.missed").count() == 2


FORMAT_8 = """
import sys
from thurbox.ops.core import Core
from thurbox.ops.refs import find_session
from thurbox.ops.review import checkpoints
print(checkpoints.record(Core(), find_session(sys.argv[1]), "prompt", "", is_own=True).id)
"""


@pytest.mark.thorough
def test_what_the_last_release_kept_opens_whole_and_leaves_the_repository(world, site):
    released, repo = Released(world), site.repo(files={**FILES, ".gitattributes": "*.txt text\n"})
    site.sh(f"{LFS}; echo SECRET >creds.json; echo 'creds.json' >.worktreeinclude", repo)
    folders = {}
    for name in ("discarded", "merged", "trashed"):
        where = ("--host", site.name, "--repo-path", repo, "--worktree-branch", name)
        folders[name] = released.cli(
            "session", "create", "--name", name, "--agent", "shell", *where
        )["cwd"]
    content = "cksum *.txt f.bin; git status -s; git log --format=%s; git diff --cached"
    work = r"""echo c >c.txt; git add c.txt; git commit -qm c; echo two >f.bin
        echo staged >b.txt; git add b.txt; printf 'crlf\r\n' >b.txt"""
    site.sh(work, folders["discarded"])
    held = site.sh(content, folders["discarded"])
    released.cli("review", "discard", "discarded")
    site.sh("rm creds.json; echo m >m.txt", folders["merged"])
    released.cli("review", "approve", "merged", "--merge")
    site.sh("echo early >t.txt; echo early >f.bin", folders["trashed"])
    early = int(released.python(FORMAT_8, "trashed"))
    site.sh("echo late >t.txt; echo late >f.bin", folders["trashed"])
    released.cli("session", "delete", "--force", "trashed")
    released.stop()

    world.cli("session", "list")
    core = world.core
    until(lambda: not HostUpgrade.select().exists())
    assert "SECRET" not in site.sh(
        "git rev-list --all --objects --no-object-names | git cat-file --batch | tr -cd A-Z", repo
    )
    site.sh(f"{TIDY}; {PRUNE}", repo)
    undo(core, find_session("discarded"))
    assert site.sh(content, folders["discarded"]) == held
    undo(core, find_session("merged"))
    assert not site.exists(f"{repo}/m.txt") and site.exists(f"{folders['merged']}/m.txt")
    world.cli("session", "restore", "trashed")
    revert(core, trashed := find_session("trashed"), early)
    assert site.sh("cat t.txt f.bin", folders["trashed"]) == "early\nearly\n"
    assert [file.path for file in Review(core, trashed).apart()] == ["creds.json"]
