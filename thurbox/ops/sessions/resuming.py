"""Bringing an agent back with the mode and model that it was left with."""

import json

from thurbox.agents.base import Agent
from thurbox.agents.host_files import read_object
from thurbox.agents.shapes import Launch, LaunchRequest, Place, View
from thurbox.hosts.base import Host
from thurbox.store.sessions import Session


def choices_file(support_dir: str) -> str:
    """Where the choices that a session's last launch made by its arguments are kept."""
    return f"{support_dir}/choices.json"


def keep_shown_choices(agent: Agent, view: View, support_dir: str) -> None:
    """Note what only the screen of an agent says, just before it falls asleep."""
    view.place.host.write(_shown_file(support_dir), json.dumps(agent.choices_shown(view)).encode())


def argv_as_left(
    host: Host, agent: Agent, request: LaunchRequest, launch: Launch, *, is_restart: bool
) -> list[str]:
    """A launch's command line, with what the user has chosen inside the CLI in place of its flags.

    A flag that has changed since the last launch, as by a new role, is the later choice and stays.
    Call it once the old process has ended, since a CLI may record its mode only then.
    """
    end = 1 + launch.option_count
    program, options, rest = launch.argv[0], launch.argv[1:end], launch.argv[end:]
    if not agent.adapter:
        return list(launch.argv)
    given, record = agent.choices_given(options), choices_file(request.support_dir)
    recorded = host.read(record) if is_restart else None
    earlier = json.loads(recorded) if recorded else given
    if not recorded or earlier != given:
        host.write(record, json.dumps(given).encode())
    # An imported conversation starts with the flags that it is given.
    if request.conversation_id and (is_restart or request.mode == "fork"):
        left = agent.choices_left(Place(host, request.env, request.cwd), request.conversation_id)
        if Session.select(Session.sleep).where(Session.id == request.session_id).scalar():
            left |= read_object(host, _shown_file(request.support_dir))
        kept = {name: value for name, value in left.items() if given.get(name) == earlier.get(name)}
        options = agent.with_choices(kept, options)
    return [program, *options, *rest]


def _shown_file(support_dir: str) -> str:
    return f"{support_dir}/shown.json"
