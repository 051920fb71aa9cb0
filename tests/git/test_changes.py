"""The sidebar's branch and line counts."""

import itertools
import os
import threading
from types import SimpleNamespace

import pytest

from tests.review.desk import Desk
from tests.support.repos import add, clone, push, record_session
from tests.support.waiting import until
from thurbox.git.counting import Count, Counter
from thurbox.ops.checkouts import changes
from thurbox.ops.checkouts.changes import ChangeCounter, Changes
from thurbox.ops.review.approval import approve
from thurbox.store.sessions import Phase, Session
from thurbox.store.worktrees import worktrees_of


@pytest.fixture
def counter(core, monkeypatch):
    others = set(threading.enumerate())
    monkeypatch.setattr(changes, "POLL_SECONDS", 0.02)
    monkeypatch.setattr(changes, "BURST_SECONDS", 1000)
    counter = ChangeCounter(core, lambda: None)
    yield counter
    counter.stop()
    until(lambda: all(t.name != "changes" or t in others for t in threading.enumerate()))


def shows(counter, session_id, expected):
    until(lambda: counter.counts.get(session_id) == expected, explain=lambda: counter.counts)


def test_commits_edits_and_new_files_count_against_the_merge_base(site, counter):
    theirs, repo = clone(site, files={"a": "1\n2\n3\n", "same": "x\n" * 50, ".gitignore": "out"})
    push(site, theirs, {"not-ours": "1\n2\n"})
    row = add(site, repo)
    site.sh("""git checkout -qb renamed; seq 4 >b; git add b; git mv same moved; git commit -qm b
        echo 1 >a; printf 'x\\ny' >'-new file'; printf '\\0\\n\\n' >binary; seq 9 >out
        ln -s a link; touch .gitignore""", row.worktree_path)  # fmt: skip
    push(site, theirs, {"later": "1\n"})
    site.git(repo, "fetch", "-q")
    counter.start()
    shows(counter, row.session_id, Changes("renamed", 6, 2, 1, 1))


def test_sessions_without_a_worktree(local, counter):
    repo = local.repo(files={"src/a": "1\n"})
    local.sh("echo 2 >>app/src/a; echo 1 >app/top; git init -q empty; seq 3 >empty/a; mkdir plain")
    folders = (f"{local.home}/plain", f"{local.home}/gone", f"{repo}/src", f"{local.home}/empty")
    *_, inside, unborn = (record_session(local, folder).id for folder in folders)
    index = os.stat(f"{repo}/.git/index")
    counter.start()
    shows(counter, inside, Changes("main", 2, 0, 0, 0))
    shows(counter, unborn, Changes("main", 3, 0, 0, 0))
    assert set(counter.counts) == {inside, unborn}
    assert os.stat(f"{repo}/.git/index").st_ino == index.st_ino


def test_a_new_state_output_or_selection_brings_a_recount(local, counter):
    repo = local.repo()
    session_id = record_session(local, repo).id
    printed = {session_id: SimpleNamespace(last_output=5)}
    counter.start()
    shows(counter, session_id, Changes("main", 0, 0, 0, 0))
    triggers = (
        lambda: Session.update(state="done").execute(),
        lambda: counter.prioritise(session_id),
        lambda: setattr(local.tmux, "windows", printed),
    )
    for lines, trigger in enumerate(triggers, 1):
        local.write(f"{repo}/new", "x\n" * lines)
        trigger()
        shows(counter, session_id, Changes("main", lines, 0, 0, 0))
    Session.update(phase=Phase.DELETED).execute()
    shows(counter, session_id, None)


def test_past_the_budget_only_new_and_selected_sessions_are_counted(local, counter, monkeypatch):
    monkeypatch.setattr(changes, "BURST_SECONDS", 0)
    rounds = itertools.count(1)
    monkeypatch.setattr(Counter, "count", lambda *_: Count("b", next(rounds), 0, 0, 0))
    waiting, selected = (record_session(local, local.repo(name)).id for name in "ab")
    counter.prioritise(selected)
    counter.start()
    shows(counter, waiting, Changes("b", 2, 0, 0, 0))
    Session.update(state="working").execute()
    shows(counter, selected, Changes("b", 3, 0, 0, 0))
    assert counter.counts[waiting].added == 2
    monkeypatch.setattr(changes, "BURST_SECONDS", 1)
    monkeypatch.setattr(changes, "DUTY_CYCLE", 1)
    shows(counter, waiting, Changes("b", 4, 0, 0, 0))


def test_twenty_turns_that_end_together_are_counted_past_the_budget(local, counter, monkeypatch):
    monkeypatch.setattr(changes, "BURST_SECONDS", 0)
    repos = [f"{local.home}/{number}" for number in range(20)]
    local.sh("for number in $(seq 0 19); do git init -q $number; done")
    ids = [record_session(local, repo).id for repo in repos]
    Session.update(state="done").execute()
    counter.start()
    until(lambda: len(counter.counts) == len(ids))
    for repo in repos:
        local.write(f"{repo}/new", "1\n2\n")
    # A short turn is seen only by when its state began.
    Session.update(state_since=Session.state_since + 1).execute()
    for id in ids:
        shows(counter, id, Changes("main", 2, 0, 0, 0))


def test_every_repository_of_a_session_counts(local, counter):
    desk, library = Desk(local), local.repo("library")
    both = desk.session("both", library)
    other = add(local, library, "other")
    desk.sh(both.folders[0], "seq 2 >new; git branch -m renamed")
    for folder in (both.folders[1], other.worktree_path):
        desk.sh(folder, "echo changed >README.md")
    counter.start()
    shows(counter, both.id, Changes("renamed", 3, 1, 0, 0))
    assert [row.branch for row in worktrees_of(both)] == ["renamed", "both"]
    approve(desk.core, both, "merge")
    shows(counter, both.id, Changes("renamed", 0, 0, 0, 0))
    shows(counter, other.session_id, Changes("other", 1, 1, 0, 1))
