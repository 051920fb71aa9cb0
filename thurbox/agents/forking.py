"""Forking by a copy, for a CLI whose own fork stays in the source's folder or hides its id."""

from thurbox.agents.base import Agent
from thurbox.agents.shapes import LaunchRequest, Place


class ForksByCopy(Agent):
    resumes_anywhere = False

    @property
    def forks(self) -> bool:
        return True

    def open_conversation(
        self, place: Place, request: LaunchRequest
    ) -> tuple[list[str], str | None]:
        if request.mode == "fork" and request.conversation_id and not self.fork_args:
            copy = self.copy(place, request.conversation_id, request)
            request = request._replace(mode="resume", conversation_id=copy, blank=False)
        return super().open_conversation(place, request)

    def copy(self, place: Place, source: str, request: LaunchRequest) -> str:
        """Save the conversation again, as one of `place.cwd`, and return its new id."""
        raise NotImplementedError
