"""The form for a new task: that of a session, with its attempts and when it starts."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from thurbox.agents.registry import SHELL
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.state.overview import TaskInfo
from thurbox.tui.dialogs.fields import Pick, PickMany, Text
from thurbox.tui.dialogs.new_session import Given, SessionForm
from thurbox.tui.dialogs.typing import Option
from thurbox.tui.ui import Ui

T = TypeVar("T")

_NOW = Option("now", "Now")
_LATER = Option("later", "Later", "keep it in the list")


class TaskOptions(NamedTuple):
    title: str | None
    start: bool
    attempts: list[str]
    after: list[int]


class TaskForm(SessionForm[T]):
    def __init__(
        self,
        ui: Ui,
        heading: str,
        create: Callable[[SessionRequest, TaskOptions], T],
        *,
        given: Given | None = None,
    ) -> None:
        """`create` runs off the UI thread."""
        advice = "Each gets its own worktree."
        self._rivals = PickMany("Also try", advice=advice, suggest=self.suggest_model, repeats=True)
        self._after = after_field(ui)
        self._when = Pick("Start", [_NOW, _LATER])
        self._create_task = create
        title = Text("Title", "", "The prompt's first line")
        more = [self._rivals, self._after, self._when]
        super().__init__(ui, heading, "add", self._record, name=title, more=more, given=given)

    def offer_agents(self, options: Sequence[Option]) -> None:
        super().offer_agents(options)
        self._rivals.offer([option for option in options if option.value != SHELL])

    def _record(self, request: SessionRequest) -> T:
        attempts = [self.agent.value, *self._rivals.values] if self._rivals.values else []
        after = list(map(int, self._after.values))
        options = TaskOptions(request.name, self._when.value == _NOW.value, attempts, after)
        if attempts:
            request = replace(request, agent=None, model=None)
        return self._create_task(replace(request, name=None), options)


def after_field(ui: Ui, task: TaskInfo | None = None) -> PickMany:
    """The field for the tasks to wait for, filled in with those of `task`."""
    others = [other for other in ui.overview.tasks if not task or other.id != task.id]
    others.sort(key=lambda other: (other.status == "done", -other.id))
    options = [Option(str(o.id), f"#{o.id}", o.title, aliases=(o.title,)) for o in others]
    picked = [Option(str(id), f"#{id}") for id in (task.after if task else ())]
    field = PickMany("After", picked, advice="It starts when their work has landed.")
    field.offer(options)
    field.display, field.disabled = bool(options or picked), not (options or picked)
    return field
