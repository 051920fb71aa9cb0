"""Creating sessions below the actions, which gives their rows and asks no policy."""

from thurbox.ops.sessions.creation import create_drafted, draft_all
from thurbox.ops.sessions.drafting import Drafter


def create_sessions(core, requests):
    return create_drafted(core, draft_all(Drafter(core), requests))


def create_session(core, request):
    return create_sessions(core, [request])[0]
