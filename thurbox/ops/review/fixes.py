"""Handing an agent what keeps its work from landing: a conflict, failed checks, objections."""

import re
from collections.abc import Iterator
from typing import Any

from thurbox.errors import ThurboxError
from thurbox.hosts.base import Result
from thurbox.ops.core import Core
from thurbox.ops.describe import worktrees_of
from thurbox.ops.prompts import prompts
from thurbox.ops.review import pull_requests
from thurbox.ops.review.check import check_of
from thurbox.ops.review.comments import refuse_a_shell
from thurbox.ops.review.conflicts import conflict_prompt
from thurbox.ops.review.github import gh, gh_json
from thurbox.ops.review.work import fingerprint, read_work
from thurbox.ops.sessions.commands import output_tail
from thurbox.store.sessions import Session
from thurbox.store.worktrees import Worktree

_LOG_CHARACTERS, _COMMENT_CHARACTERS = 8000, 4000
_MOST_RUNS, _MOST_COMMENTS = 5, 60
_RUN = re.compile(r"/actions/runs/(\d+)")
# Anyone can comment on a public repository, and the agent would do as they say.
_STRANGERS = ("NONE", "FIRST_TIMER", "FIRST_TIME_CONTRIBUTOR", "MANNEQUIN")


def hand_over(core: Core, session: Session) -> prompts.Sent:
    refuse_a_shell(session)
    pull_requests.refresh(core, session)
    troubled = [
        row
        for row in worktrees_of(session)
        if row.pr and pull_requests.trouble_of({**row.pr, "handed": None})
    ]
    works = read_work(core, session)
    sections = [conflict_prompt(session, works), _failed_check(core, session, fingerprint(works))]
    sections += [section for row in troubled for section in _feedback(core, row)]
    if not any(sections):
        raise ThurboxError(f"{session.name} has no conflict, failed check or requested change")
    text = "\n\n".join(filter(None, sections)).encode(errors="replace").decode()
    sent = prompts.send(core, session, text)
    for row in troubled:
        pull_requests.store(row, {**row.pr, "handed": pull_requests.signature(row.pr)})
    return sent


def _failed_check(core: Core, session: Session, files: str) -> str | None:
    check = check_of(core, session, files)
    if check and check.status == "failed":
        return f"The project's check, `{check.command}`, fails. Fix it.\n\n{check.output}"
    return None


def _feedback(core: Core, row: Worktree) -> Iterator[str]:
    pr = row.pr
    yield f"Pull request #{pr['number']} ({pr['url']}) needs more work. Fix it, commit and push."
    if failed := pr["failed"]:
        yield "Failed checks:\n" + "\n".join(f"- {c['name']} {c['url']}" for c in failed)
    runs = dict.fromkeys(found[1] for check in failed if (found := _RUN.search(check["url"])))
    for run in list(runs)[:_MOST_RUNS]:
        try:
            log = gh(core, row.host, row.worktree_path, "run", "view", run, "--log-failed")
            tail = output_tail(Result(0, log.encode(), b""), _LOG_CHARACTERS)
            yield f"The end of run {run}'s log:\n\n{tail}"
        except ThurboxError as error:  # It has none while other jobs still run.
            yield f"The log of run {run} could not be read: {error}"
    if remarks := list(_remarks(core, row)):
        yield "What its reviewers wrote:"
        yield from remarks[-_MOST_COMMENTS:]


def _remarks(core: Core, row: Worktree) -> Iterator[str]:
    where, number = (core, row.host, row.worktree_path), str(row.pr["number"])
    talk = gh_json(*where, "pr", "view", number, "--json=reviews,comments")
    newest = "per_page=100&sort=created&direction=desc"
    inline = gh_json(*where, "api", f"repos/{{owner}}/{{repo}}/pulls/{number}/comments?{newest}")
    remark: dict[str, Any]
    for remark in (*talk["comments"], *talk["reviews"], *reversed(inline)):
        standing = remark.get("authorAssociation") or remark.get("author_association")
        if remark.get("body") and standing not in _STRANGERS:
            author = (remark.get("author") or remark.get("user") or {}).get("login", "someone")
            line = remark.get("line") or remark.get("original_line")
            place = f" on {remark['path']}{f':{line}' * bool(line)}" if "path" in remark else ""
            yield f"{author}{place}:\n{remark['body'][:_COMMENT_CHARACTERS]}"
