"""Working out a session's equipment: its role, lowered by --access and by whoever started it."""

import posixpath
import re
from collections.abc import Sequence

import msgspec

from thurbox.agents import registry
from thurbox.agents.base import Agent
from thurbox.agents.equipment import READ_TOOLS, Access, Equipment, exceeds, lowest
from thurbox.agents.options import find_flags
from thurbox.errors import ThurboxError, UsageError
from thurbox.ops.core import Core
from thurbox.ops.policy import Caller, caller_of
from thurbox.ops.sessions.access.presets import McpServer, Role, Skill, load
from thurbox.ops.sessions.request import SessionRequest
from thurbox.store.admin import OWN_SERVER
from thurbox.store.sessions import Session

_LEVEL_OF_MODE: dict[str | None, Access] = {
    "plan": "read-only",
    "default": "ask",
    "dontAsk": "ask",
    "acceptEdits": "edit",
    "bypassPermissions": "full",
}


class Limits(msgspec.Struct, omit_defaults=True):
    """The bounds on a session's access. They are fixed at creation, so no edit of a role lifts
    them.
    """

    asked: Access | None = None  # by --access, or inherited
    # From the session that started it:
    most: Access | None = None
    allowed: list[str] | None = None
    denied: list[str] = []
    tools: list[str] | None = None


def role_of(session: Session) -> Role:
    return load(Role, session.role) if session.role else Role(name="")


def equipment_of(session: Session, role: Role) -> Equipment:
    """A session's access, tool rules and skills, without its MCP servers."""
    limits = msgspec.convert(session.limits, Limits)
    by_role = _LEVEL_OF_MODE.get(role.permission_mode)
    access = lowest(limits.asked, by_role)
    access = access and lowest(access, limits.most)
    # What the role allows unasked goes with its own level, and not with a lower one.
    is_lowered = access is not None and exceeds(by_role or "ask", access)
    within = () if is_lowered else limits.allowed
    tools = role.only_tools if limits.tools is None else limits.tools
    return Equipment(
        access,
        mode=role.permission_mode if access == by_role else None,
        allowed=[r for r in role.allowed_tools if within is None or r in (*within, *READ_TOOLS)],
        denied=list(dict.fromkeys([*role.disallowed_tools, *limits.denied])),
        tools=tools and [t for t in tools if role.only_tools is None or t in role.only_tools],
        instructions=role.append_system_prompt or "",
        skills=session.skills,
    )


def assign_access(
    core: Core, request: SessionRequest, session: Session, agent: Agent, source: Session | None
) -> list[str]:
    """Fill in a new session's equipment, or refuse it. A fork keeps that of its `source`."""
    session.role = request.role or (source and source.role) or None
    servers = [name for name in source.mcp_servers if name != OWN_SERVER] if source else []
    session.mcp_servers = list(dict.fromkeys([*servers, *request.mcp_server]))
    session.skills = list(dict.fromkeys([*(source.skills if source else ()), *request.skill]))
    limits = msgspec.convert(source.limits if source else session.limits, Limits)
    limits.asked = lowest(request.access, limits.asked)
    role, caller = role_of(session), caller_of(core)
    if OWN_SERVER in session.mcp_servers and core.caller_id:
        raise ThurboxError(f"only the operator can give a session the server {OWN_SERVER}")
    if caller and caller.level != "full":
        _limit_to_caller(caller, session, agent, role, limits)
    if level := lowest(limits.asked, _LEVEL_OF_MODE.get(role.permission_mode)):
        # The level takes the place of such arguments, so it must not undo one that gives less.
        own = agent.level_set_by(session.agent_args)
        if own and exceeds(own, level):
            raise UsageError(f"an argument gives the agent more than {level} access; leave one out")
        own = own or (None if request.access else agent.level_set_by(agent.args))
        limits.asked = own if own and exceeds(level, own) else limits.asked
    session.limits = msgspec.to_builtins(limits)
    equipment = equipment_of(session, role)
    session.access = equipment.access
    account = {name: role.env[name] for name in agent.account_variables if name in role.env}
    session.account_env = account | session.account_env
    for name in session.skills:
        load(Skill, name)
    for name in set(session.mcp_servers) - {OWN_SERVER}:
        load(McpServer, name)
    try:
        return agent.check_equipment(equipment._replace(servers=session.mcp_servers))
    except ThurboxError as error:
        if caller and caller.is_held and session.access not in agent.access_levels:
            error.args = (f"{caller.described}, as must what it starts, but {error}",)
        raise


def _limit_to_caller(
    caller: Caller, session: Session, agent: Agent, role: Role, limits: Limits
) -> None:
    """Hold a new session to the access of the session that starts it, or refuse it."""
    parent, level = caller.session, caller.level
    held = equipment_of(parent, role_of(parent)) if parent else Equipment()

    def refusal(what: str) -> ThurboxError:
        return ThurboxError(
            f"{caller.described}, and cannot start a session with more ({what}); ask the operator"
        )

    by_role = _LEVEL_OF_MODE.get(role.permission_mode)
    if (wanted := lowest(limits.asked, by_role)) and exceeds(wanted, level):
        raise refusal(f"{wanted} access" + (f", by role {role.name}" if wanted == by_role else ""))
    is_alike = parent and (parent.agent, parent.agent_args) == (session.agent, session.agent_args)
    own_args = () if is_alike else session.agent_args
    if word := _above(agent, own_args, level) or _in_command(session, level):
        raise refusal(word)
    unasked = {*held.allowed, *READ_TOOLS}
    if extra := [rule for rule in role.allowed_tools if rule not in unasked]:
        raise refusal(f"role {role.name} allows {extra[0]} unasked")
    if caller.is_held and parent and (new := set(session.mcp_servers) - set(parent.mcp_servers)):
        raise refusal(f"the MCP server {min(new)}")
    configured = agent.level_set_by(agent.args)
    if caller.is_held or (configured and exceeds(configured, level)):
        limits.asked = lowest(limits.asked, level)
    limits.most = lowest(limits.most, level)
    limits.allowed = [r for r in held.allowed if limits.allowed is None or r in limits.allowed]
    limits.denied = [*limits.denied, *held.denied]
    if held.tools is not None:
        limits.tools = [t for t in held.tools if limits.tools is None or t in limits.tools]


def _above(agent: Agent, args: Sequence[str], level: Access) -> str | None:
    """The name of an argument that could give more access than `level`."""
    found = find_flags(agent.access_flags, args)
    return next((flag.name for flag in found if exceeds(flag.level, level)), None)


def _in_command(session: Session, level: Access) -> str | None:
    """As `_above`, for an agent that is run as a plain command, even by a shell or a wrapper."""
    words = re.split(r"""[\s'";&|()]+""", " ".join([*session.command, *session.agent_args]))
    agents = (
        [registry.resolve((), name) for name in registry.built_in_names()] if any(words) else []
    )
    for index, word in enumerate(words):
        for agent in (agent for agent in agents if posixpath.basename(word) == agent.command):
            if found := _above(agent, words[index + 1 :], level):
                return found
    return None
