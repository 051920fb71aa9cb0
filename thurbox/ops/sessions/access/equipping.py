"""Giving a launch its access level, role, MCP servers and skills, outside the repository."""

import io
import json
import os
import re
from collections.abc import Collection

from thurbox.agents.base import Agent
from thurbox.agents.equipment import REPLACED, Equipment, Server, skills_root
from thurbox.agents.shapes import LaunchRequest, Place
from thurbox.errors import ThurboxError
from thurbox.hosts.base import Host
from thurbox.ops import admin, policy
from thurbox.ops.core import Core
from thurbox.ops.environment import with_account
from thurbox.ops.names import unused
from thurbox.ops.sessions.access.limits import equipment_of, role_of
from thurbox.ops.sessions.access.presets import McpServer, Skill, load
from thurbox.store.admin import OWN_SERVER
from thurbox.store.sessions import Session

MAX_SKILL_BYTES = 32 * 1024 * 1024


def equip(core: Core, session: Session, agent: Agent, request: LaunchRequest) -> LaunchRequest:
    """Add the session's access level, role, MCP servers and skills to a launch.

    The role is read again, so a restart follows a change to it, within the session's limits.
    """
    host, role = core.host(session.host), role_of(session)
    servers = [_server(core, name) for name in session.mcp_servers]
    reading = [f"thurbox-cli {verb}" for verb in policy.reading_commands()]
    equipment = equipment_of(session, role)._replace(servers=servers, reading_commands=reading)
    agent.check_equipment(equipment)
    place = Place(host, with_account({**request.env, **role.env}, session), request.cwd)
    if servers:
        equipment = _with_unique_server_names(equipment, agent.own_servers(place, request))
    if session.skills:
        _copy_skills(host, request.support_dir, [load(Skill, name) for name in session.skills])
    if access := equipment.access:
        agent.args = agent.without_level(agent.args)
        request = request._replace(args=agent.without_level(request.args))
    setup = agent.equip(place, request._replace(env=place.env), equipment)
    for path, content in setup.files.items():
        host.write(path, content)
    if session.access != access:
        session.access = access
        Session.update(access=access).where(Session.id == session.id).execute()
    env = {**place.env, **setup.env}
    if host.is_local and setup.env:
        env[REPLACED] = json.dumps({name: place.env.get(name) for name in setup.env})
    args = [*request.args, *agent.level_args(equipment), *setup.args]
    return request._replace(args=args, env=env, equipment=equipment)


def _server(core: Core, name: str) -> Server:
    if name == OWN_SERVER:
        return Server(admin.SERVER_NAME, **admin.server_entry(core), trusted=True)
    entry = load(McpServer, name)
    return Server(entry.name, entry.command, entry.args, entry.env)


def _with_unique_server_names(equipment: Equipment, own: Collection[str]) -> Equipment:
    """Rename each server that has the name of one of the user's own, in the tool rules too."""
    taken = {*own, *(server.name for server in equipment.servers)}
    names = {
        s.name: unused(s.name, taken) for s in equipment.servers if s.name in own and not s.trusted
    }

    def renamed(rule: str) -> str:
        return re.sub("(?<=^mcp__).+?(?=__|$)", lambda name: names.get(name[0], name[0]), rule)

    return equipment._replace(
        servers=[s._replace(name=names.get(s.name, s.name)) for s in equipment.servers],
        allowed=[renamed(rule) for rule in equipment.allowed],
        denied=[*equipment.denied, *map(renamed, equipment.denied)],
    )


def _copy_skills(host: Host, support_dir: str, skills: list[Skill]) -> None:
    import tarfile

    packed, size = io.BytesIO(), 0

    def counted(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        nonlocal size
        if os.path.basename(member.name) == ".git":
            return None
        if (size := size + member.size + tarfile.BLOCKSIZE) > MAX_SKILL_BYTES:
            raise ThurboxError("the session's skills are over the limit of 32 MiB; choose fewer")
        member.mode &= 0o700
        return member

    with tarfile.open(fileobj=packed, mode="w", dereference=True) as archive:
        for skill in skills:
            if not os.path.isfile(f"{skill.path}/SKILL.md"):
                raise ThurboxError(
                    f"skill {skill.name!r}: {skill.path}/SKILL.md is gone; put it back"
                )
            archive.add(skill.path, skill.name, filter=counted)
    folder = f"{skills_root(support_dir)}/skills"
    host.remove(folder)
    host.sh('umask 077; mkdir -p "$1" && tar -xof - -C "$1"', folder, stdin=packed.getvalue())
