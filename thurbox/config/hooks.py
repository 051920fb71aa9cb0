"""The [[hooks]] tables of settings.toml and .thurbox.toml: gates and event hooks."""

from fnmatch import fnmatchcase
from typing import Annotated

from msgspec import Meta

from thurbox.config.typed_toml import BadKey, Table

GATES = (
    "before:task.create",
    "before:worktree.create",
    "before:session.create",
    "before:session.delete",
)
EVENTS = (
    *(f"agent.{s}" for s in ("starting", "working", "running", "blocked", "done", "idle")),
    *(f"agent.{s}" for s in ("failed", "unknown", "exited", "stopped", "unreachable")),
    *(f"session.{e}" for e in ("created", "renamed", "restarted", "deleted", "restored")),
    *(f"session.{e}" for e in ("reaped", "purged", "moved", "needs_you")),
    *(f"worktree.{e}" for e in ("created", "removed", "restored")),
    *(f"prompt.{e}" for e in ("queued", "sent", "confirmed", "unconfirmed", "cancelled", "held")),
    *(f"task.{e}" for e in ("created", "started", "done", "failed", "removed")),
    *(f"review.{e}" for e in ("approved", "discarded", "undone", "sent_back")),
    *(f"review.{e}" for e in ("synced", "reverted")),
    *(f"pr.{e}" for e in ("open", "draft", "merged", "closed")),
    *(f"request.{e}" for e in ("created", "approved", "denied")),
    "message.sent",
    "schedule.fired",
)


class Hook(Table, frozen=True):
    on: str
    run: Annotated[str, Meta(min_length=1)]
    timeout_secs: Annotated[int, Meta(gt=0)] = 60

    def __post_init__(self) -> None:
        if not any(map(self.matches, GATES + EVENTS)):
            raise BadKey("on", f"no gate or event matches {self.on!r}")

    def matches(self, name: str) -> bool:
        # "*" means every event; a gate can refuse things, so it must be asked for as one.
        same_kind = name.startswith("before:") == self.on.startswith("before:")
        return same_kind and fnmatchcase(name, self.on)
