"""How much a session may do, and what that lets it ask of thurbox.

This guards against accidents. An agent that can run any command can get round it.
"""

from typing import NamedTuple, cast

from thurbox.agents.equipment import Access
from thurbox.agents.registry import COMMAND, SHELL
from thurbox.errors import ThurboxError
from thurbox.ops.agents import agent_of
from thurbox.ops.core import Core
from thurbox.store.admin import OWN_SERVER
from thurbox.store.sessions import Session


class Caller(NamedTuple):
    """A session that is asking, and that has less than full access."""

    session: Session | None  # None if this store does not have it
    level: Access
    is_held: bool = False  # It was given that level. Otherwise its CLI's configuration decides.

    @property
    def described(self) -> str:
        name = self.session.name if self.session else "the calling session"
        if self.is_held:
            return f"{name} has {self.level} access"
        return f"{name} was started without --access, and counts as `{self.level}`"


def bound_caller(core: Core) -> Caller | None:
    """None for the operator, and for a session with full access."""
    if core.caller_id is None:
        return None
    session: Session | None = Session.get_or_none(Session.id == core.caller_id)
    if session is None:
        return Caller(None, "ask")
    if OWN_SERVER in session.mcp_servers:
        return None
    if level := cast("Access | None", session.access) or _level_of_arguments(core, session):
        return None if level == "full" else Caller(session, level, is_held=True)
    # Nothing holds a plain program back, but it was not trusted with full access either.
    return Caller(session, "edit" if session.agent in (SHELL, COMMAND) else "ask")


def require_full(core: Core, action: str) -> None:
    if caller := bound_caller(core):
        raise ThurboxError(f"{action} needs full access, but {caller.described}; ask the operator")


def refuse_if_held(core: Core, action: str) -> None:
    """For what would take a session past the level that it was given."""
    if (caller := bound_caller(core)) and caller.is_held:
        raise _refusal(caller, action)


def refuse_if_read_only(core: Core, action: str) -> None:
    if (caller := bound_caller(core)) and caller.level == "read-only":
        raise _refusal(caller, action)


def protect_from_read_only(core: Core, session: Session, action: str) -> None:
    """A read-only session may do this only to itself, and to those that it started."""
    if core.caller_id not in (None, session.id, session.creator_id):
        refuse_if_read_only(core, f"{action} {session.name}")


def check_prompt(core: Core, to: Session, *, raw: bool) -> None:
    """A raw prompt, or a line for a shell, would run a command that no CLI has checked."""
    if to.agent in (SHELL, COMMAND):
        refuse_if_held(core, f"type into {to.name}, which is no agent")
    if OWN_SERVER in to.mcp_servers:
        refuse_if_held(core, f"prompt {to.name}, which has full access")
    if raw:
        refuse_if_held(core, "send a raw prompt")


def _refusal(caller: Caller, action: str) -> ThurboxError:
    return ThurboxError(f"{caller.described}, so it cannot {action}; ask the operator")


def _level_of_arguments(core: Core, session: Session) -> Access | None:
    agent = agent_of(core, session)
    return agent.level_set_by([*agent.args, *session.agent_args])
