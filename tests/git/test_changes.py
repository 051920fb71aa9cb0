"""The sidebar's branch and line counts."""

import os
import time
from types import SimpleNamespace

import pytest

from tests.support.repos import add, clone, push, record_session
from tests.support.waiting import until
from thurbox.git.counting import Count, Counter
from thurbox.ops import changes
from thurbox.ops.changes import ChangeCounter, Changes
from thurbox.store.sessions import Phase, Session


@pytest.fixture
def counter(core, monkeypatch):
    monkeypatch.setattr(changes, "POLL_SECONDS", 0.02)
    monkeypatch.setattr(changes, "BURST_SECONDS", 1000)
    counter = ChangeCounter(core, lambda: None)
    yield counter
    counter.stop()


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


def test_counting_stops_when_the_budget_is_spent(local, core, monkeypatch):
    monkeypatch.setattr(changes, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(changes, "BURST_SECONDS", 0.01)
    monkeypatch.setattr(changes, "DUTY_CYCLE", 0)
    nothing = Count("main", 0, 0, 0, 0, frozenset())
    monkeypatch.setattr(Counter, "count", lambda *_: time.sleep(0.02) or nothing)
    sessions = [record_session(local, local.repo(name)).id for name in "abc"]
    counter = ChangeCounter(core, lambda: None)
    counter.prioritise(sessions[1])
    counter.start()
    until(lambda: counter.counts)
    counted_first = set(counter.counts)
    Session.update(phase=Phase.DELETED).where(Session.id == sessions[1]).execute()
    until(lambda: sessions[1] not in counter.counts)
    assert (counted_first, counter.counts) == ({sessions[1]}, {})
    monkeypatch.setattr(changes, "DUTY_CYCLE", 1)
    until(lambda: len(counter.counts) == 2)
    counter.stop()
