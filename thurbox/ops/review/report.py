"""One session's review, whole, for a script or a terminal."""

from typing import Any

from thurbox.git.diff import FileDiff
from thurbox.git.moves import named
from thurbox.git.patches import USUAL_CONTEXT
from thurbox.ops.checkouts import checkpoints
from thurbox.ops.core import Core
from thurbox.ops.review import forecast, pull_requests
from thurbox.ops.review.authorship import changed_by
from thurbox.ops.review.check import check_of
from thurbox.ops.review.comments import comment_object, comments_of
from thurbox.ops.review.conflicts import conflict_in
from thurbox.ops.review.flags import FLAGS, flags_of
from thurbox.ops.review.messages import closing_message
from thurbox.ops.review.read_marks import read_files
from thurbox.ops.review.reading import Review
from thurbox.ops.review.survey import last_step, left_behind
from thurbox.ops.review.unpushed import unpushed_bases
from thurbox.ops.review.work import Work
from thurbox.ops.state.refresh import refresh
from thurbox.store.sessions import Session


def report(
    core: Core, session: Session, scope: str, context: int = USUAL_CONTEXT
) -> dict[str, Any]:
    """A session's review as scripts get it. That counts as having looked."""
    refresh(core, [session])
    pull_requests.refresh(core, session)
    review = Review(core, session)
    files, check = review.files(scope, context), check_of(core, session, review.fingerprint)
    review.mark_seen()
    step, conflict = last_step(session.id), conflict_in(session, review.works)
    missed = checkpoints.recently_missed(session.id)
    forecast.outline(core, session, changed_by(session, review.works, {}), {})
    forecast.compare(core, [session.host])
    foreseen, read = forecast.forecast_of(session.id), read_files(core, session, review.works)
    fields = ("path", "old_path", "status", "added", "removed", "hidden")
    return {
        "session_id": session.id,
        "session_name": session.name,
        "state": session.state,
        "scope": scope,
        "fingerprint": review.fingerprint,
        "repos": [_repo_object(work) for work in review.works],
        "check": check and check._asdict(),
        "conflict": conflict and conflict["files"],
        "foreseen": [{"with": name, "paths": paths} for name, paths in foreseen.by_name()],
        "unforeseen": foreseen.problem,
        "flagged": flags_of(review.works),
        "reply": closing_message(core, session),
        "unpushed": [base._asdict() for base in unpushed_bases(core, session, review.works)],
        "left_behind": left_behind(core, session),
        "last_step": step and step.kind,
        "comments": [comment_object(comment) for comment in comments_of(session.id)],
        "files": [
            {**{field: getattr(file, field) for field in fields}, "read": file.path in read}
            for file in files
        ],
        "apart": [
            {"path": work.checkout.shown(path), "reason": reason}
            for work in review.works
            for path, reason in (work.apart | work.committed_apart).items()
        ],
        "missed_checkpoint": missed and missed.label,
        "diff": "".join(map(patch_of, files)),
    }


def report_text(found: dict[str, Any]) -> str:
    lines = []
    for repo in found["repos"]:
        standing = f"{repo['ahead']} ahead of {repo['base_branch']}, {repo['behind']} behind"
        lines.append(f"{repo['repo_path']}: {repo['branch'] or 'no branch'}, {standing}")
        if pr := repo["pr"]:
            checks = f", checks {pr['checks']}" * bool(pr["checks"])
            lines.append(f"Pull request: {pr['url']} {pr['state']}{checks}")
    if check := found["check"]:
        lines.append(f"Check: `{check['command']}` {check['status']}")
    if found["conflict"]:
        lines.append(f"Conflicts: {', '.join(found['conflict'])}")
    lines += [f"Conflicts with {c['with']}: {named(c['paths'])}" for c in found["foreseen"]]
    if found["unforeseen"]:
        lines.append(f"Its conflicts are not known: {found['unforeseen']}")
    lines += [f"{FLAGS[flag]}: {named(paths)}" for flag, paths in found["flagged"].items()]
    for base in found["unpushed"]:
        ahead = f"{base['branch']} is {base['commits']} ahead of {base['remote']}"
        lines.append(f"{ahead}; `review push` pushes it")
    if found["left_behind"]:
        lines.append(f"Left in its own worktree: {named(found['left_behind'])}")
    if found["missed_checkpoint"]:
        lines.append(f"A checkpoint was missed: {found['missed_checkpoint']}")
    if found["apart"]:
        lines.append("Apart, unless picked with --include:")
        lines += [f"  {each['path']}: {each['reason']}" for each in found["apart"]]
    if found["reply"]:
        lines += ["", *(f"> {line}" for line in found["reply"].split("\n"))]
    return "\n".join([*lines, "", found["diff"].rstrip("\n") or "No changes."])


def _repo_object(work: Work) -> dict[str, Any]:
    ahead, behind = work.ahead_and_behind()
    return {
        "repo_path": work.checkout.repo,
        "path": work.folder,
        "branch": work.branch,
        "base_branch": work.base[0],
        "merge_base": work.fork or None,
        "ahead": ahead,
        "behind": behind,
        "pr": work.checkout.row and work.checkout.row.pr,
    }


def patch_of(file: FileDiff) -> str:
    """A file's patch under its two names, as `git diff` would print it."""
    old = "/dev/null" if file.status == "added" else f"a/{file.old_path or file.path}"
    new = "/dev/null" if file.status == "deleted" else f"b/{file.path}"
    mode = f"mode {' -> '.join(file.modes)}\n" if file.modes else ""
    body = f"({file.hidden})\n" if file.hidden else file.patch
    return f"--- {old}\n+++ {new}\n{mode}{body}"
