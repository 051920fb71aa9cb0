"""Commands that start work from GitHub's issues and pull requests."""

from msgspec.structs import replace

from thurbox.errors import ThurboxError
from thurbox.ops.actions import backlog, tasks
from thurbox.ops.actions.creating import create_sessions
from thurbox.ops.actions.framework import Noted
from thurbox.ops.review.backlog import Issue
from thurbox.ops.sessions.boxes.box_requests import box_choices
from thurbox.ops.sessions.request import SessionRequest
from thurbox.store.sessions import Session
from thurbox.tui.commands.shared import reveal_new_session, show_creation_notes
from thurbox.tui.commands.task import record
from thurbox.tui.dialogs.backlog import ForkWarning, IssuePicker, Loaded, by_whom
from thurbox.tui.dialogs.choose import Choose
from thurbox.tui.dialogs.new_session import Given, SessionForm
from thurbox.tui.dialogs.new_task import TaskForm, TaskOptions
from thurbox.tui.dialogs.places import choose_folder, selected_repositories
from thurbox.tui.dialogs.reader import Reader
from thurbox.tui.dialogs.typing import Option
from thurbox.tui.look import styled
from thurbox.tui.look.styled import Part
from thurbox.tui.look.words import count, short_path
from thurbox.tui.ui import Ui, Unavailable


async def from_issues(ui: Ui) -> None:
    """Pick issues, show those of strangers in full, and make a task of each."""
    if not (place := await _repository(ui, "Issues of which repository?")):
        return
    host, repo = place

    def load() -> Loaded:
        made = {task["issue"]: task["id"] for task in tasks.list_tasks(ui.core) if task["issue"]}
        return backlog.list_issues(ui.core, repo, host=host), made

    issues = await ui.ask(IssuePicker(ui, f"Issues of {short_path(repo)}", load)) or []
    strangers = [issue for issue in issues if issue.is_from_stranger]
    for number, issue in enumerate(strangers, 1):
        heading = "Give this to an agent?" + f" {number} of {len(strangers)}" * (len(strangers) > 1)
        text = styled.content([*by_whom(issue), Part(f"\n\n{issue.prompt}")])
        if not await ui.ask(Reader(ui, heading, text, "use it")):
            return
    left = list(issues)  # After an error, the form goes on from the one that failed.

    def record_all(request: SessionRequest, options: TaskOptions) -> list[Issue]:
        while left:
            try:
                record(ui, request, options, left[0])
            except ThurboxError as error:
                raise ThurboxError(f"issue {left[0].number}: {error}") from None
            del left[0]
        return issues

    given = Given(host, repo, "Anything to say before each issue's text? Optional")
    heading = f"Tasks for {', '.join(f'#{issue.number}' for issue in issues)}"
    if issues and await ui.ask(TaskForm(ui, heading, record_all, given=given)):
        await ui.app.main.switch("tasks")
        ui.flash(f"Added {count(len(issues), 'task')}.")


async def from_pull_request(ui: Ui) -> None:
    """Start a session on a pull request. One from a fork needs a yes, or a box."""
    if not (place := await _repository(ui, "Pull requests of which repository?")):
        return
    host, repo = place
    ui.flash("Asking GitHub…")
    found = await ui.read(lambda: backlog.list_pull_requests(ui.core, repo, host=host))
    ui.app.main.end_flash()
    if not (by_url := {pr.url: pr for pr in found}):
        raise Unavailable("no pull request is open")
    options = [
        Option(pr.url, f"#{pr.number} {pr.title}", pr.author + " · fork" * bool(pr.fork))
        for pr in found
    ]
    if not (pr := by_url.get(await ui.ask(Choose(ui, "Pull requests", options)) or "")):
        return
    choice = None
    if pr.fork:
        has_boxes = host == "local" and any((await ui.read(lambda: box_choices(ui.core))).values())
        if not (choice := await ui.ask(ForkWarning(ui, pr, has_boxes=has_boxes))):
            return

    def start(request: SessionRequest) -> Session:
        trusted = pr.commit if choice == "trusted" else None
        (made,), notes = create_sessions(ui.core, [replace(request, pr=pr.url, trust_fork=trusted)])
        return show_creation_notes(ui, Noted(made, notes))

    given = Given(host, repo, "What should it do?", has_branch=True, needs_box=choice == "box")
    form = SessionForm(ui, f"#{pr.number} {pr.title}", "start", start, given=given)
    await reveal_new_session(ui, await ui.ask(form))


async def _repository(ui: Ui, question: str) -> tuple[str, str] | None:
    """The host and the repository that are selected, or else that the operator chooses."""
    host = ui.view.project.host if ui.view.project else "local"
    repo = next(iter(selected_repositories(ui)), None) or await choose_folder(ui, question, host)
    return (host, repo) if repo else None
