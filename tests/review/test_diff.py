import os
import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from thurbox.git import patches
from thurbox.git.command import HostGit
from thurbox.git.diff import ADDED, CONTEXT, NOTE, REMOVED
from thurbox.git.patches import read_diff

TRAPS = ["diff --git a/x b/x", "@@ -1 +1 @@", "-- a/x", "++ b/x", "\\ No newline", "", " ", "\r"]
TRAPS += ["diff --git a/0 b/0", "crlf\r"]
SUBMODULE = "Subproject commit "
lines = st.lists(st.sampled_from([*TRAPS, *"abcdefg", "\f\x1c\u2028é", "\x1b[31m"]), max_size=25)
contents = st.builds(lambda rows, end: "\n".join(rows) + end, lines, st.sampled_from(["", "\n"]))
names = st.text(alphabet='ab "\\\t\n:*é-\udcff', min_size=1, max_size=3).flatmap(
    lambda name: st.sampled_from([name, f"{name}.py", f"d/{name}"])
)
submodules = st.tuples(
    st.just("160000"), st.sampled_from([SUBMODULE + n * 40 + "\n" for n in "12"])
)
entries = st.tuples(st.sampled_from(["100644", "100755", "120000"]), contents)
binaries = st.tuples(st.just("100644"), contents.map("\0".__add__))
trees = st.dictionaries(names, st.one_of(entries, entries, submodules, binaries), max_size=5)


def store_trees(repo, *wanted):
    stream = b""
    for number, files in enumerate(wanted):
        stream += f"commit refs/t/{number}\ncommitter t <t> 0 +0000\ndata 0\ndeleteall\n".encode()
        for name, (mode, text) in files.items():
            quoted = "".join(f"\\{byte:03o}" for byte in os.fsencode(name))
            entry = f'M {mode} inline "{quoted}"\ndata {len(text.encode())}\n{text}\n'
            if mode == "160000":
                entry = f'M {mode} {text.removeprefix(SUBMODULE)[:40]} "{quoted}"\n'
            stream += entry.encode()
    subprocess.run(
        ["git", "-C", repo, "fast-import", "--quiet", "--force"], input=stream, check=True
    )


def applied(old, rows):
    """The new text, rebuilt from the old one and the lines' numbers alone."""
    before = [f"{line}\n" for line in old.split("\n")]
    before[-1:] = [before[-1][:-1]] * (before[-1] != "\n")
    placed, used = {}, set()
    for row, following in zip(rows, [*rows[1:], None], strict=False):
        text = row.text + "\n" * (not following or following.kind != NOTE)
        if row.kind in (REMOVED, CONTEXT):
            assert before[row.old - 1] == text
            used.add(row.old)
        if row.kind in (ADDED, CONTEXT):
            placed[row.new] = text
    rest = iter([line for number, line in enumerate(before, 1) if number not in used])
    count = len(placed) + len(before) - len(used)
    return "".join(placed[n] if n in placed else next(rest) for n in range(1, count + 1))


@settings(
    max_examples=40,
    deadline=None,
    database=None,
    derandomize=True,
    suppress_health_check=list(HealthCheck),
)
@given(old=trees, new=trees, carried=st.lists(st.tuples(names, contents), max_size=3))
def test_parsed_lines_rebuild_the_new_files(desk, old, new, carried):
    for (name, extra), (mode, text) in zip(carried, old.values(), strict=False):
        new = {**new, name: (mode, text + extra[:4] * (mode != "160000"))}
    store_trees(desk.repo, old, new)
    files = read_diff(HostGit(desk.site.host, desk.repo), "refs/t/0", "refs/t/1")
    rebuilt = {name: text for name, (_, text) in old.items()}
    for name in (file.old_path for file in files if file.old_path):
        rebuilt.pop(name)
    for file in files:
        before, after = (
            t.get(n, ("", ""))[1] for t, n in [(old, file.old_path or file.path), (new, file.path)]
        )
        kinds = [line.kind for line in file.lines()]
        assert (kinds.count(ADDED), kinds.count(REMOVED)) == (file.added, file.removed)
        assert file.hidden == ("binary" if "\0" in before + after else None)
        rebuilt[file.path] = after if file.hidden else applied(before, file.lines())
        if file.status == "deleted":
            assert rebuilt.pop(file.path) == ""
    assert rebuilt == {name: text for name, (_, text) in new.items()}


@pytest.mark.parametrize("most", [50_000, 30])
def test_renames_binaries_and_huge_files_are_told_apart(desk, monkeypatch, most):
    monkeypatch.setattr(patches, "MOST_LINES_IN_FILE", most)
    session = desk.session()
    desk.sh(session, r"""git config diff.noprefix true; git config diff.external false
        mv a.txt 'z*.txt'; echo 21 >>'z*.txt'; printf '\0\1' >logo.png
        seq 100 >long; chmod +x b.txt
        yes line | head -c 3000000 >huge.log; yes | head -c 11000000 >over""")  # fmt: skip
    files = desk.changed(session)
    assert {path: (file.status, file.hidden) for path, file in files.items()} == {
        "b.txt": ("modified", None),
        "huge.log": ("added", "too large"),
        "logo.png": ("added", "binary"),
        "long": ("added", None if most > 100 else "too large"),
        "over": ("added", "too large"),
        "z*.txt": ("renamed", None),
    }
    assert (files["z*.txt"].old_path, files["z*.txt"].lines()[-1]) == ("a.txt", ("+", 0, 21, "21"))
    assert files["b.txt"].modes == ("100644", "100755")
