"""The project's own check, and whether its last result still speaks for the files."""

from typing import NamedTuple

from thurbox.errors import TimedOut
from thurbox.ops.checkouts.checkouts import checkouts_of
from thurbox.ops.core import Core
from thurbox.ops.project_files import last_trusted, project_check
from thurbox.ops.review.work import fingerprint, read_work
from thurbox.ops.sessions.commands import output_tail, run_in_session, shell_command
from thurbox.store.review import get_finding, set_finding
from thurbox.store.sessions import Session

CHECK_SECONDS = 1800.0
_OUTPUT_CHARACTERS = 8000


class Check(NamedTuple):
    command: str
    status: str  # passed, failed, or not run (on these files)
    output: str = ""


def check_of(core: Core, session: Session, files: str) -> Check | None:
    """The check's result on the files with this fingerprint. None if there is no trusted check."""
    if not (commands := _commands(core, session)):
        return None
    command, last = _joined(commands), get_finding(session.id, "check") or {}
    if (last.get("files"), last.get("command")) != (files, command):
        return Check(command, "not run")
    return Check(command, last["status"], last["output"])


def run_check(core: Core, session: Session) -> Check:
    """Run the check in each of the session's checkouts that has one, up to the first failure."""
    here = session.cwd, session.repo_path
    commands = _commands(core, session) or {here: project_check(core, session)}
    with core.lock(f"check-{session.id}").held():
        files = fingerprint(read_work(core, session))
        status, output = "passed", ""
        for (folder, repo), command in commands.items():
            try:
                argv = shell_command(command)
                result = run_in_session(
                    core, session, argv, folder=folder, repo=repo, timeout=CHECK_SECONDS
                )
                has_failed, output = bool(result.code), output_tail(result, _OUTPUT_CHARACTERS)
            except TimedOut:
                has_failed, output = True, f"stopped after {CHECK_SECONDS / 60:g} minutes"
            if has_failed:
                status = "failed"
                break
        check = Check(_joined(commands), status, output)
        set_finding(session.id, "check", {**check._asdict(), "files": files})
    return check


def _commands(core: Core, session: Session) -> dict[tuple[str, str], str]:
    """The trusted checks, by folder and repository."""
    found = ((c, last_trusted(session.host, c.repo).check) for c in checkouts_of(core, session))
    return {(c.folder, c.repo): command for c, command in found if command}


def _joined(commands: dict[tuple[str, str], str]) -> str:
    return "; ".join(dict.fromkeys(commands.values()))
