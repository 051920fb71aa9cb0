"""Handing an agent what keeps its work from landing: a conflict, failed checks, objections."""

import re
from collections.abc import Iterator

from thurbox.errors import ThurboxError
from thurbox.hosts.base import Result
from thurbox.ops.core import Core
from thurbox.ops.prompts import sending
from thurbox.ops.review import pull_requests
from thurbox.ops.review.check import check_of
from thurbox.ops.review.comments import refuse_a_shell
from thurbox.ops.review.conflicts import conflict_prompt
from thurbox.ops.review.github import Gh, Node
from thurbox.ops.review.pull_request_status import AUTHOR, is_trusted
from thurbox.ops.review.remotes import Repository
from thurbox.ops.review.steps import forget_turned_back
from thurbox.ops.review.work import fingerprint, read_work
from thurbox.ops.sessions.commands import output_tail
from thurbox.store.merge_queue import TURNED_BACK
from thurbox.store.review import get_finding
from thurbox.store.sessions import Session
from thurbox.store.worktrees import Worktree, worktrees_of

_LOG_CHARACTERS, _COMMENT_CHARACTERS = 8000, 4000
_MOST_LOGS, _MOST_COMMENTS = 5, 60
_JOB = re.compile(r"/actions/runs/\d+/jobs?/(\d+)")
_LOG_TIME = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)
# In JSON, gh writes the escape character of a colour code as these two.
_SPELLED_COLOUR = re.compile(r"\^\[\[[0-9;:]*m")

_REMARK = f"body url isMinimized {AUTHOR}"
_LISTS = {
    "reviews": f"state submittedAt authorCanPushToRepository {_REMARK}",
    "reviewThreads": "isResolved path line originalLine "
    f"comments(first: 100) {{ nodes {{ state {_REMARK} }} }}",
    "comments": _REMARK,
}
_LIST = """query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    %s(first: 100, after: $after) { nodes { %s } pageInfo { hasNextPage endCursor } }
  } }
}"""


def hand_over(core: Core, session: Session) -> sending.Sent:
    """Send the agent one prompt with all of it."""
    refuse_a_shell(session)
    pull_requests.refresh(core, session)
    troubled = [
        row
        for row in worktrees_of(session)
        if row.pr and pull_requests.trouble_of({**row.pr, "handed": None})
    ]
    works = read_work(core, session)
    sections = [conflict_prompt(session, works), _failed_check(core, session, fingerprint(works))]
    sections.append(_failed_in_the_queue(session))
    sections += [section for row in troubled for section in _feedback(core, row)]
    if not any(sections):
        raise ThurboxError(f"{session.name} has no conflict, failed check or requested change")
    text = "\n\n".join(filter(None, sections)).encode(errors="replace").decode()
    sent = sending.send(core, session, text)
    forget_turned_back(session.id)
    for row in troubled:
        pull_requests.store(row, {**row.pr, "handed": pull_requests.signature(row.pr)})
    return sent


def _failed_in_the_queue(session: Session) -> str | None:
    found = get_finding(session.id, TURNED_BACK) or {}
    if "refusal" in found:
        return f"Your work could not be merged. Fix the cause.\n\n{found['refusal']}"
    if "command" not in found:
        return None
    return (
        f"Your work was merged with the latest {found['base']}, and then `{found['command']}` "
        f"failed. Merge {found['base']} into your branch, and fix it.\n\n{found['output']}"
    )


def _failed_check(core: Core, session: Session, files: str) -> str | None:
    check = check_of(core, session, files)
    if check and check.status == "failed":
        return f"The project's check, `{check.command}`, fails. Fix it.\n\n{check.output}"
    return None


def _feedback(core: Core, row: Worktree) -> Iterator[str]:
    """The sections of the prompt that are about a pull request."""
    pr = row.pr
    gh, repository = Gh(core, row.host, row.worktree_path), Repository.of_pull_request(pr["url"])
    yield f"Pull request #{pr['number']} ({pr['url']}) needs more work. Fix it, commit and push."
    if failed := pr["failed"]:
        yield "Failed checks:\n" + "\n".join(f"- {c['name']} {c['url']}" for c in failed)
    jobs = {found[1]: check["name"] for check in failed if (found := _JOB.search(check["url"]))}
    for job, name in list(jobs.items())[:_MOST_LOGS]:
        try:
            yield f"The end of the log of {name}:\n\n{_end_of(gh.job_log(repository, job))}"
        except ThurboxError as error:  # Logs expire.
            yield f"The log of {name} could not be read: {error}"
    if remarks := _remarks(gh, repository, pr["number"], pr["objections"]):
        yield "What its reviewers wrote:"
        yield from remarks


def _end_of(log: str) -> str:
    """A job's log up to its last error, as plain text. What follows is the runner cleaning up."""
    before, mark, after = log.rpartition("##[error]")
    text = before + mark + after.partition("\n")[0] if mark else log
    return output_tail(Result(0, _LOG_TIME.sub("", text).encode(), b""), _LOG_CHARACTERS)


def _remarks(gh: Gh, repository: Repository, number: int, objections: list[str]) -> list[str]:
    """Every standing request for changes, and the latest of what else is unresolved."""

    def listed(kind: str) -> list[Node]:
        pages = gh.every_page(repository, _LIST % (kind, _LISTS[kind]), number=number)
        return [node for page in pages for node in page["pullRequest"][kind]["nodes"]]

    requests: list[Node] = []
    others = listed("comments")
    for review in listed("reviews"):
        is_standing = review["state"] == "CHANGES_REQUESTED" and review["submittedAt"] in objections
        (requests if is_standing else others).append(review)
    for thread in listed("reviewThreads"):
        line = thread["line"] or thread["originalLine"]
        place = f" on {thread['path']}:{line}" if line else f" on {thread['path']}"
        if not thread["isResolved"]:
            others += [{**comment, "place": place} for comment in thread["comments"]["nodes"]]
    others = list(filter(_is_for_the_agent, others))
    quoted = [*filter(_is_for_the_agent, requests), *others[-_MOST_COMMENTS:]]
    left_out = max(len(others) - _MOST_COMMENTS, 0)
    return [*map(_quote, quoted), *[f"({left_out} more are left out.)"] * bool(left_out)]


def _is_for_the_agent(remark: Node) -> bool:
    # A pending review is the user's own draft.
    is_withdrawn = remark["isMinimized"] or remark.get("state") in ("PENDING", "DISMISSED")
    return bool(remark["body"]) and not is_withdrawn and is_trusted(remark)


def _quote(remark: Node) -> str:
    author = (remark["author"] or {}).get("login", "someone")
    body = _SPELLED_COLOUR.sub("", remark["body"])
    if len(body) > _COMMENT_CHARACTERS:
        body = f"{body[:_COMMENT_CHARACTERS]}\n(The rest is at {remark['url']})"
    return f"{author}{remark.get('place', '')}:\n{body}"
