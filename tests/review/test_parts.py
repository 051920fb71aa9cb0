"""Taking part of the work: hunks, wider context, marks on files, the editor at a line."""

import pytest

from tests.review.desk import LINES
from thurbox.errors import ThurboxError
from thurbox.ops.actions import review
from thurbox.ops.setup import editor

TWO_HUNKS = r"sed '2s/.*/two/;19d' a.txt >tmp; printf '\303\251\r' >>tmp; mv tmp a.txt"


def test_a_hunk_is_dropped_and_undo_brings_it_back(any_desk):
    desk, session = any_desk, any_desk.session()
    desk.sh(session, f"{TWO_HUNKS}; chmod +x a.txt; git add a.txt")
    before = desk.state(session)
    review.drop(desk.core, session, ["a.txt"], 18)
    assert desk.sh(session, "test -x a.txt; cat a.txt") + "\n" == LINES.replace("2\n", "two\n", 1)
    assert not desk.sh(session, "git diff --cached")
    review.undo_step(desk.core, session)
    assert desk.state(session) == before
    review.drop(desk.core, session, ["./a.txt"], 1)
    assert desk.sh(session, "head -n 2 a.txt; tail -c 3 a.txt | od -An -to1").split() == [
        *("1", "2", "303", "251", "015")
    ]


def test_a_hunk_keeps_the_line_endings_that_git_converts(desk):
    desk.site.commit(desk.repo, {".gitattributes": "a.txt text eol=crlf\n"})
    session = desk.session()
    desk.sh(session, "sed '2s/2/two/;19s/19/x/' a.txt >tmp; mv tmp a.txt; git commit -qam two")
    review.drop(desk.core, session, ["a.txt"], 2)
    assert desk.sh(session, r"grep -c $(printf '\r') a.txt; sed -n '2p;19p' a.txt").split() == [
        *("20", "2", "x")
    ]


def test_what_is_no_hunk_is_refused_and_a_whole_file_is_one(desk):
    session = desk.session()
    desk.sh(session, rf"{TWO_HUNKS}; echo 1 >new; printf '\0' >binary; : >b.txt")
    for paths, line, seen, cause in (
        (["a.txt"], 10, None, "hunks start at 1, 16"),
        (["binary"], 1, None, "only be dropped whole"),
        (["other"], 1, None, "no changed file"),
        (["a.txt", "new"], 1, None, "one file"),
        (["a.txt"], 1, "stale", "changed since you looked"),
    ):
        with pytest.raises(ThurboxError, match=cause):
            review.drop(desk.core, session, paths, line, seen)
    for path in ("new", "b.txt"):
        review.drop(desk.core, session, [path], 1)
    assert set(desk.changed(session)) == {"a.txt", "binary"}


def test_context_widens_and_a_mark_lasts_until_its_file_changes(desk):
    def read():
        return [f["path"] for f in review.get_review(desk.core, session)["files"] if f["read"]]

    session = desk.session()
    desk.sh(session, f"{TWO_HUNKS}; mkdir d; echo 1 >d/x; echo 1 >d/y")
    assert "\n 10\n" not in review.get_review(desk.core, session)["diff"]
    assert "\n 10\n" in review.get_review(desk.core, session, context=9)["diff"]
    review.mark_read(desk.core, session, ["."])
    desk.sh(session, "git add -A; git commit -qm all; echo 2 >d/x")
    assert read() == ["d/y", "a.txt"]
    review.mark_read(desk.core, session, ["d"], unread=True)
    assert read() == ["a.txt"]


@pytest.mark.parametrize(
    ("program", "words"),
    [("nano", "+7 {}"), ("hx", "{}:7"), ("code", "--goto {}:7"), ("idea", "--line 7 {}")],
)
def test_each_editor_is_told_the_line_in_its_own_way(local, monkeypatch, program, words):
    opened, path = [], f"{local.home}/-{{odd}}"
    local.write(path, "")
    monkeypatch.setattr(editor, "_open", lambda core, host, folder, *what: opened.extend(what))
    editor.set_editor(local.world.core, f"/bin/{program}")
    editor.open_at_line(local.world.core, "local", str(local.home), "-{odd}", 7)
    assert " ".join(opened) == words.format(path)
