import json
import sys

import pytest

from tests.support.world import BIN
from thurbox.errors import ThurboxError
from thurbox.git import patches
from thurbox.ops.checkouts import checkpoints, thinning
from thurbox.ops.review.comments import comment_on_file
from thurbox.ops.review.reverting import discard, revert
from thurbox.ops.review.undo import undo

# macOS cannot cap an address space. Threads reserve much of it, so git gets none.
CAP = "ulimit -v 250000; " * (sys.platform == "linux")
HUGE = """git config core.preloadIndex false; git config core.bigFileThreshold 1m
git config core.compression 1
head -c 34000000 /dev/zero >moved; git add moved; git commit -qm big; git branch -q big"""


@pytest.mark.thorough
def test_huge_changes_are_named_under_a_cap_on_memory(desk):
    desk.sh(desk.repo, f"{HUGE}; git reset -q --hard HEAD~")
    session = desk.session(base="big")
    desk.sh(session, """git mv moved edited; echo >>edited; git commit -qam edited
        touch -t 200001010000 edited; git config --unset core.bigFileThreshold
        dd of=gigabyte bs=1 seek=1000000000 count=0 2>/dev/null; yes | head -n 1000000 >million
        head -c 2000000 /dev/zero | tr '\\0' x >0.min.js
        for n in $(seq 59); do ln 0.min.js $n.min.js; done; echo small >z.txt""")  # fmt: skip
    show = f"{CAP}exec '{BIN}/thurbox-cli' review show work"
    shown = json.loads(desk.sh(session, show))
    hidden = {file["path"]: file["hidden"] for file in shown["files"]}
    minified = [hidden.pop(f"{number}.min.js") for number in range(60)]
    assert (minified.count(None), minified.count("too large")) == (8, 52)
    too_large = dict.fromkeys(("moved", "edited", "million", "gigabyte"), "too large")
    assert hidden == {"z.txt": None, **too_large}
    assert "+small\n" in shown["diff"] and len(shown["diff"]) < patches.MOST_BYTES


def test_old_checkpoints_go_but_the_start_and_an_undo_stay(desk, monkeypatch):
    monkeypatch.setattr(thinning, "MOST_KEPT", 4)
    session = desk.session()
    for number in range(4):
        desk.turn(session, f"echo {number} >f{number}")
    rows = checkpoints.history(session.id)
    assert [row.kind for row in rows] == ["start", *["prompt", "turn"] * 2]
    assert checkpoints.checkpoint_object(rows[1])["files"] == ["f0", "f1"]
    pinned = desk.sh(session, "git for-each-ref --format='%(objectname)' refs/thurbox").split()
    assert pinned == [rows[0].folders[session.cwd]["head"]]
    discard(desk.core, session)
    for _ in range(3):
        desk.turn(session, "true")
    desk.sh(session, "git gc -q --prune=now")
    undo(desk.core, session)
    assert desk.sh(session, "cat f0 f3") == "0\n3"
    assert len(revert(desk.core, session, rows[0].id).files) == 4


def test_a_comment_quotes_little_of_a_long_range(desk):
    session = desk.session()
    desk.sh(session, "seq 500000 >long")
    comment = comment_on_file(desk.core, session, "long", 2, 500_000, "Why?")
    assert (comment.first_line, comment.last_line) == (2, 500_000)
    assert comment.quote.split() == [*map(str, range(2, 14)), "…"]


def test_an_include_list_past_its_limit_is_refused(desk):
    desk.sh(desk.repo, "seq 20000 >.worktreeinclude")
    with pytest.raises(ThurboxError, match="over 64 KiB"):
        desk.session()
