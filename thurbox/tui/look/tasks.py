"""Words for a task's attempts and for what it waits for, wherever they are shown."""

from collections.abc import Sequence
from itertools import takewhile

from thurbox.ops.state.overview import Overview, SessionInfo, TaskInfo


def attempts_at(overview: Overview, task_id: int | None) -> list[SessionInfo]:
    """The live sessions that a task has started."""
    sessions = overview.sessions.values() if task_id is not None else ()
    return [session for session in sessions if session.task_id == task_id]


def waited_for(task: TaskInfo) -> str:
    """The tasks whose work has yet to land before this one starts."""
    return ", ".join(f"#{other}" for other in task.after if other not in task.landed)


def attempt_labels(sessions: Sequence[SessionInfo]) -> dict[str, str]:
    """By id, each name without the words that all begin with, which the task's title says."""
    names = [session.name.split(" ") for session in sessions]
    columns = zip(*(words[:-1] for words in names), strict=False)
    shared = len(list(takewhile(lambda words: len(set(words)) == 1, columns)))
    return {s.id: " ".join(words[shared:]) for s, words in zip(sessions, names, strict=True)}
