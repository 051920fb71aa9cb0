"""What Review says before an approval: conflicts, flags, the agent's reply, an unpushed base."""

import itertools
import random

import pytest

from tests.support import doubles, repos
from tests.support.driver import Driver
from tests.support.fleet import ticking
from tests.support.waiting import until
from thurbox.errors import ThurboxError
from thurbox.git.command import HostGit
from thurbox.git.footprints import footprint_of
from thurbox.git.merging import trial_merges
from thurbox.ops.actions import review, trash
from thurbox.ops.checkouts.storage import store_of
from thurbox.ops.review import forecast, messages
from thurbox.ops.review.approval import approve
from thurbox.ops.review.conflicts import conflict_prompt
from thurbox.ops.review.unlanded import unlanded_work
from thurbox.ops.review.work import read_work
from thurbox.ops.sessions.deletion import delete_session
from thurbox.store.sessions import Session
from thurbox.store.tasks import Task


def edit(line, word, path="a.txt"):
    return f"sed '{line}s/.*/{word}/' {path} >tmp; mv tmp {path}"


def working(desk, **scripts):
    sessions = [desk.session(name) for name in scripts]
    for session in sessions:
        desk.sh(session, scripts[session.name])
    return sessions


def listed(desk, key="conflicts_with"):
    return {row["name"]: list(row[key]) for row in review.list_reviews(desk.core)}


def test_only_real_conflicts_are_named_and_nothing_reaches_the_repository(any_desk):
    desk = any_desk
    working(desk, one=edit(2, "x"), two=edit(2, "y"), near=edit(4, "z"), same=edit(2, "x"))
    objects = desk.sh(desk.repo, "git count-objects -v")
    assert listed(desk) == {"one": ["two"], "two": ["one", "same"], "near": [], "same": ["two"]}
    assert desk.sh(desk.repo, "git count-objects -v") == objects


def test_a_conflict_passes_to_the_base_when_the_rival_lands(desk):
    one, two, _ = working(desk, one=edit(2, "x"), two=edit(2, "y"), far=edit(19, "z"))
    approve(desk.core, one, "squash", "One")
    assert listed(desk) == {"two": ["main"], "far": []}
    assert review.get_review(desk.core, two)["foreseen"] == [{"with": "main", "paths": ["a.txt"]}]
    assert "`git merge main`" in conflict_prompt(two, read_work(desk.core, two))
    desk.sh(one, edit(2, "again"))  # Its own squash is no conflict.
    desk.sh(two, "git checkout a.txt; echo more >>b.txt")
    assert listed(desk) == {"one": [], "two": [], "far": []}


def test_attempts_at_one_task_and_deleted_sessions_are_no_rivals(desk):
    one, two, other = working(desk, one=edit(2, "x"), two=edit(2, "y"), other=edit(2, "z"))
    task = Task.create(title="Try")
    Session.update(task_id=task.id).where(Session.id.in_([one.id, two.id])).execute()
    assert listed(desk) == {"one": ["other"], "two": ["other"], "other": ["one", "two"]}
    delete_session(desk.core, other)
    assert listed(desk) == {"one": [], "two": []}


def test_verdicts_are_kept_and_bounded_and_outlive_a_sweep(desk, monkeypatch):
    def counting(git, pairs):
        merged.extend(pairs)
        return trial_merges(git, pairs)

    merged = []
    monkeypatch.setattr(forecast, "MOST_RIVALS", 2)
    monkeypatch.setattr(forecast, "trial_merges", counting)
    sessions = working(desk, **{f"s{n}": edit(2, f"w{n}") for n in range(6)}, far=edit(19, "z"))
    for _ in range(2):
        assert [len(rivals) for rivals in listed(desk).values()] == [2] * 6 + [0]
        assert len(merged) == 6
    store_of(desk.core.host(), sessions[0].cwd).sweep([])
    desk.sh(sessions[-1], edit(2, "late"))
    forecast.foresee(desk.core, sessions[-1:])
    assert list(forecast.forecast_of(sessions[-1].id).sessions) == [s.id for s in sessions[:2]]


def test_footprints_never_rule_out_what_git_finds(local):
    lines = "".join(f"{(n % 4 and n) or ''}\n" for n in range(40))
    files = {
        "a": lines,
        "d/x": "x\n",
        "d/y": "y\n",
        "whole": lines,
        ".gitattributes": "whole -merge",
    }
    repo, chance = local.repo(files=files), random.Random(1)
    scripts = ["git mv d e", "git mv d f", "echo >d/new", "echo >e", "git rm -q a", "git mv a b"]
    scripts += ["git mv a c", edit(1, "x", "whole"), edit(39, "y", "whole"), "chmod +x a"]
    scripts += [edit(chance.randint(1, 40), number, "a") for number in range(8)]
    commit = "git checkout -q --detach main; {}; git add -A; git commit -qm x; git rev-parse HEAD"
    commits = local.sh("\n".join(map(commit.format, scripts)), repo).split()
    git = HostGit(local.world.core.host(), repo)
    prints = {each: footprint_of(git, "main", each) for each in commits}
    pairs = itertools.combinations(commits, 2)
    ruled_out = [(a, b) for a, b in pairs if not prints[a].may_conflict_with(prints[b])]
    assert len(ruled_out) > 80
    assert not any(trial.conflicts for trial in trial_merges(git, ruled_out))


def test_a_turns_end_brings_the_forecast_and_the_closing_message(local):
    doubles.install(local.world, "claude")
    claude = Driver(local, "claude", local.repo())
    sessions = [claude.ready(name=n, worktree_branch=n) for n in ("one", "two")]
    with ticking(claude.core):
        for session in sessions:
            claude.site.write(f"{session.cwd}/README.md", session.name)
            claude.turn(session, f"SAY I am {session.name}.")
        until(lambda: forecast.forecast_of(sessions[0].id).by_name() == [("two", ["README.md"])])
    rows = review.list_reviews(claude.core)
    assert [(row["reply"], row["paths"], row["check"]) for row in rows] == [
        (f"I am {name}.", ["README.md"], None) for name in ("one", "two")
    ]


def test_flags(desk):
    tests = "def test_a():\n    pass\n\n\ndef test_b():\n    pass\n"
    files = {"tests/test_x.py": tests, "x.test.js": "\tit('a', f)\n\tit('b', f)\n"}
    desk.site.commit(desk.repo, files | {"lib.rs": "#[test]\nfn a() {}\n"})
    skip = edit(4, "@pytest.mark.skip", "tests/test_x.py")
    working(
        desk,
        gone="rm x.test.js",
        fewer=edit(2, "", "x.test.js"),
        commented=edit(5, "# def test_b():", "tests/test_x.py"),
        skipped=f"{skip}; echo '#[ignore]' >>lib.rs",
        harmless=edit(1, "def test_c():", "tests/test_x.py") + "; echo 'it.skip(' >>notes.md",
        setup="""mkdir -p .github/workflows .husky; touch .github/workflows/ci.yml .husky/pre-push
            touch .thurbox.toml uv.lock""",
    )
    flagged = {row["name"]: row["flagged"] for row in review.list_reviews(desk.core)}
    assert flagged == {
        "gone": {"tests-deleted": ["x.test.js"]},
        "fewer": {"tests-deleted": ["x.test.js"]},
        "commented": {"tests-deleted": ["tests/test_x.py"]},
        "skipped": {"tests-skipped": ["lib.rs", "tests/test_x.py"]},
        "harmless": {},
        "setup": {
            "ci": [".github/workflows/ci.yml"],
            "hooks": [".husky/pre-push"],
            "thurbox-toml": [".thurbox.toml"],
            "lock-file": ["uv.lock"],
        },
    }


def test_a_base_that_is_ahead_says_so_and_is_pushed(desk):
    theirs = desk.with_remote()
    [session] = working(desk, work="echo 1 >new")
    with pytest.raises(ThurboxError, match="main is not ahead"):
        review.push_base(desk.core, session)
    approve(desk.core, session, "merge", "New")
    [base] = review.get_review(desk.core, session)["unpushed"]
    assert (base["branch"], base["remote"], base["commits"]) == ("main", "origin", 1)
    desk.site.commit(desk.repo, {"mine": "1\n"})
    with pytest.raises(ThurboxError, match="has moved since you looked"):
        review.push_base(desk.core, session, [base["commit"]])
    review.push_base(desk.core, session)
    assert not review.get_review(desk.core, session)["unpushed"]
    assert desk.sh(theirs, "git pull -q origin main; cat new mine") == "1\n1"
    repos.push(desk.site, theirs, {"later": "1\n"})
    desk.site.commit(desk.repo, {"mine": "2\n"})
    with pytest.raises(ThurboxError, match="origin/main has commits that main lacks"):
        review.push_base(desk.core, session)


def test_work_in_a_worktree_that_its_session_has_left_is_listed(desk):
    owner, moved = working(desk, owner="true", moved="echo 1 >new")
    Session.update(guest_of=owner.id, cwd=owner.cwd).where(Session.id == moved.id).execute()
    [row] = review.list_reviews(desk.core)
    assert (row["name"], row["status"], row["left_behind"]) == ("moved", "left", ["new"])


def test_the_default_message_is_never_the_sessions_name(desk, monkeypatch):
    [session] = working(desk, work="echo 1 >new")
    session.title = "work"
    assert messages.default_message(desk.core, session) == "Add new"
    reply = "I added the file. It holds one line."
    monkeypatch.setattr(messages, "closing_message", lambda *_: reply)
    assert messages.default_message(desk.core, session) == f"I added the file\n\n{reply}"
    session.task_id = Task.create(title="Count to one").id
    assert messages.default_message(desk.core, session) == f"Count to one\n\n{reply}"
    approve(desk.core, session, "merge", "First")
    desk.turn(session, "echo 2 >new")
    assert messages.default_message(desk.core, session) == f"echo 2 >new\n\n{reply}"


def test_deleting_and_purging_know_which_sessions_hold_unlanded_work(desk):
    sessions = working(
        desk,
        unused="echo 1 >.env",
        edited="echo 1 >new",
        committed="git commit -q --allow-empty -m x; echo 1 >>b.txt; git commit -qam b",
        landed="echo 1 >other",
    )
    approve(desk.core, sessions[-1], "squash", "Other")
    expected = {"edited": "uncommitted files", "committed": "commits"}
    held = unlanded_work(desk.core, sessions)
    assert {s.name: held[s.id] for s in sessions if s.id in held} == expected
    for session in sessions:
        delete_session(desk.core, session, True)
    result, notes = trash.purge(desk.core, sessions)
    assert {row["name"]: row["unlanded"] for row in result["purged"] if row["unlanded"]} == expected
    assert notes[0] == "work that has not landed: edited (uncommitted files); committed (commits)"
