"""A double of GitHub's `gh`, which knows the few commands that thurbox uses and no others.

Flags and field names are those of gh's manual. Run as a script, this is the program.
"""

import argparse
import fcntl
import json
import subprocess
import sys
from pathlib import Path

FIELDS = """additions assignees author baseRefName body changedFiles closed closedAt comments
commits createdAt deletions files headRefName headRefOid headRepository headRepositoryOwner id
isCrossRepository isDraft labels latestReviews mergeCommit mergeStateStatus mergeable mergedAt
number reviewDecision reviews state statusCheckRollup title updatedAt url""".split()  # noqa: SIM905
ADDRESS = "https://github.example/shop/app"


def check_run(name, conclusion, run=7, started="2026-01-01T10:00:00Z"):
    return {
        "__typename": "CheckRun",
        "name": name,
        "workflowName": "CI",
        "status": "COMPLETED" if conclusion else "IN_PROGRESS",
        "conclusion": conclusion,
        "startedAt": started,
        "detailsUrl": f"{ADDRESS}/actions/runs/{run}/job/1",
    }


class GitHub:
    """What the double knows. Made with a world, it is put on that world's PATH."""

    def __init__(self, world=None, path=None):
        self._path = Path(path or world.root / "github.json")
        if world:
            self.save({"prs": [], "calls": []})
            program = world.bin / "gh"
            program.write_text(
                f'#!/bin/sh\nexec {sys.executable} -IS {__file__} {self._path} "$@"\n'
            )
            program.chmod(0o755)

    def load(self):
        return json.loads(self._path.read_text())

    def save(self, state):
        draft = self._path.with_suffix(".draft")
        draft.write_text(json.dumps(state))
        draft.replace(self._path)

    def open(self, branch, commit, **fields):
        state = self.load()
        number = len(state["prs"]) + 1
        lists = {key: [] for key in ("statusCheckRollup", "latestReviews", "reviews", "comments")}
        identity = {"number": number, "url": f"{ADDRESS}/pull/{number}", "title": branch}
        flags = {"state": "OPEN", "isDraft": False, "isCrossRepository": False, "closedAt": None}
        head = {"headRefName": branch, "headRefOid": commit, "reviewDecision": "", "inline": []}
        state["prs"].append({**lists, **identity, **flags, **head, **fields})
        self.save(state)
        return number

    def change(self, number, **fields):
        state = self.load()
        state["prs"][number - 1].update(fields)
        self.save(state)


def _parser():
    parser = argparse.ArgumentParser(allow_abbrev=False)
    groups = parser.add_subparsers(dest="group")
    groups.add_parser("api").add_argument("endpoint")
    run = groups.add_parser("run").add_subparsers().add_parser("view")
    run.add_argument("run", type=int)
    run.add_argument("--log-failed", action="store_true", required=True)
    verbs = groups.add_parser("pr").add_subparsers(dest="verb")
    for verb, arguments in {
        "list": ("--head", "--state", "--limit", "--json"),
        "view": ("which", "--json"),
        "create": ("--base", "--head", "--title", "--body"),
        "close": ("which",),
    }.items():
        command = verbs.add_parser(verb, allow_abbrev=False)
        for argument in arguments:
            command.add_argument(argument)
    return parser


def _only(pr, wanted):
    assert set(wanted.split(",")) <= set(FIELDS), f"Unknown JSON field in {wanted}"
    return {field: pr[field] for field in wanted.split(",")}


def _git(*arguments):
    return subprocess.check_output(["git", *arguments], text=True).strip()


def main(github, argv):
    asked, state = _parser().parse_args(argv), github.load()
    github.save({**state, "calls": [*state["calls"], argv]})
    prs = state["prs"]
    if asked.group == "run":
        print(f"test\tRun pytest\t2026-01-01T10:00:01Z \x1b[31mFAILED in run {asked.run}\x1b[0m")
    elif asked.group == "api":
        assert asked.endpoint.startswith("repos/{owner}/{repo}/pulls/")
        print(json.dumps(prs[int(asked.endpoint.split("/")[4]) - 1]["inline"]))
    elif asked.verb == "list":
        found = [pr for pr in reversed(prs) if pr["headRefName"] == asked.head]
        print(json.dumps([_only(pr, asked.json) for pr in found]))
    elif asked.verb == "view":
        print(json.dumps(_only(prs[int(asked.which) - 1], asked.json)))
    elif asked.verb == "close":
        github.change(int(asked.which.rpartition("/")[2]), state="CLOSED")
    else:
        assert None not in (asked.title, asked.body), "must provide `--title` and `--body`"
        words = {"title": asked.title, "body": asked.body, "baseRefName": asked.base}
        branch = asked.head or _git("branch", "--show-current")
        pushed = _git("rev-parse", f"{branch}@{{upstream}}")
        print(f"{ADDRESS}/pull/{github.open(branch, pushed, **words)}")


if __name__ == "__main__":
    # thurbox asks about several sessions at once, and each call rewrites the state.
    with open(f"{sys.argv[1]}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        main(GitHub(path=sys.argv[1]), sys.argv[2:])
