"""What in a diff deserves a second look, since it can weaken the checks or run on your machine."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from thurbox.git.diff import LARGEST_SHOWN_BYTES, FileDiff
from thurbox.ops.review.work import Work

TESTS_DELETED, TESTS_SKIPPED = "tests-deleted", "tests-skipped"
FLAGS = {
    TESTS_DELETED: "Deletes tests",
    TESTS_SKIPPED: "Skips tests",
    "ci": "Changes CI",
    "hooks": "Changes hooks",
    "thurbox-toml": "Changes .thurbox.toml",
    "lock-file": "Changes a lock file",
}

_BY_PATH = {
    "ci": re.compile(
        r"(^|/)(\.github/(workflows|actions)/|\.(circleci|buildkite|woodpecker|gitlab/ci)/"
        r"|\.(gitea|forgejo)/workflows/|Jenkinsfile$|(\.gitlab-ci|\.travis|\.drone|\.cirrus"
        r"|\.woodpecker|\.?appveyor|(azure|bitbucket)-pipelines|cloudbuild)\.ya?ml$)"
    ),
    "hooks": re.compile(
        r"(^|/)(\.(husky|githooks|git-hooks|hooks|lefthook)/"
        r"|(\.pre-commit-config|\.?lefthook(-local)?|\.overcommit)\.(ya?ml|toml|json)$"
        r"|\.[\w-]+/(hooks/|hooks\.json$|settings(\.local)?\.json$))"  # An agent CLI's.
    ),
    "thurbox-toml": re.compile(r"(^|/)\.thurbox\.toml$"),
    "lock-file": re.compile(
        r"(\.lock|\.lockb|\.lockfile|[.-]lock\.(json|ya?ml|hcl)"
        r"|(^|/)(go\.sum|npm-shrinkwrap\.json|Package\.resolved|pylock\.toml))$"
    ),
}
_TEST_FILE = re.compile(
    r"(^|/)(tests?|__tests__|specs?)/|(^|/)test_[^/]*$|[._-](test|spec)s?\.\w+$|Tests?\.\w+$"
)
_PROSE = re.compile(r"\.(md|rst|txt|adoc)$")
# Both are read by git too, so they keep to POSIX's extended syntax.
_TEST = (
    r"def test|func Test|#\[([a-z_]+::)?test|@Test|\[(Fact|Theory|Test)]"
    "|^[-+]?[ \t]*x?(it|test)([.][a-z]+)?[( ]['\"`]"
)
_SKIP = (
    r"mark\.(skip|xfail)|pytest\.(skip|xfail)\(|unittest\.(skip|expectedFailure)|@skip|skipTest\("
    r"|(it|test|describe|context)\.(skip|only|todo|fixme)[(.]|^[-+]? *x(it|describe|test)[( ]"
    r"|t\.Skip(f|Now)?\(|#\[ignore|@Disabled|@Ignore|\[Ignore|markTestSkipped"
)
_SECTION = re.compile(r"^index (\w+)\.\.(\w+).*\n--- .*\n\+\+\+ .*\n", re.MULTILINE)


def flags_of(works: Sequence[Work]) -> dict[str, list[str]]:
    """The flags that these works raise, in the order of FLAGS, each with its paths."""
    found = defaultdict(list)
    for work in works:
        for flag, path in (*_by_path(work.files), *_by_content(work)):
            found[flag].append(work.checkout.shown(path))
    return {flag: sorted(set(found[flag])) for flag in FLAGS if flag in found}


def _by_path(files: Sequence[FileDiff]) -> Iterator[tuple[str, str]]:
    for file in files:
        for flag, pattern in _BY_PATH.items():
            if pattern.search(file.path) or pattern.search(file.old_path or ""):
                yield flag, file.path
        was_test = _TEST_FILE.search(file.old_path or file.path)
        if was_test and (file.status == "deleted" or not _TEST_FILE.search(file.path)):
            yield TESTS_DELETED, file.old_path or file.path


def _by_content(work: Work) -> Iterator[tuple[str, str]]:
    """The files that lose more tests than they gain, or gain more skips than they lose."""
    files = {
        file.sides[1].object: file
        for file in work.files
        if file.sides[1] and not (file.hidden or _PROSE.search(file.path))
    }
    if not files:
        return
    git = work.objects.configured(f"core.bigFileThreshold={LARGEST_SHOWN_BYTES}")
    renames = "-M" if any(file.old_path for file in files.values()) else "--no-renames"
    options = ("-r", "-U0", "--full-index", "--diff-filter=d", renames, f"-G{_TEST}|{_SKIP}")
    _, *words = _SECTION.split(git.run("diff-tree", *options, work.fork_tree, work.tree))
    for blob, patch in zip(words[1::3], words[2::3], strict=True):
        if file := files.get(blob):
            if _gained(_TEST, patch) < 0:
                yield TESTS_DELETED, file.path
            if _gained(_SKIP, patch) > 0:
                yield TESTS_SKIPPED, file.path


def _gained(pattern: str, patch: str) -> int:
    """How many more lines with the pattern a patch adds than it removes. Comments do not count."""
    lines = patch.partition("\ndiff --git ")[0].split("\n")
    code = (line for line in lines if not line[1:].lstrip().startswith(("# ", "//")))
    signs = [line[:1] for line in code if re.search(pattern, line)]
    return signs.count("+") - signs.count("-")
