"""Bringing an agent back with the mode and model that it was left with."""

import json

from thurbox.agents.base import Agent
from thurbox.agents.shapes import Launch, LaunchRequest, Place
from thurbox.hosts.base import Host


def choices_file(support_dir: str) -> str:
    """Where the choices that a session's last launch made by its arguments are kept."""
    return f"{support_dir}/choices.json"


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
        kept = {name: value for name, value in left.items() if given.get(name) == earlier.get(name)}
        options = agent.with_choices(kept, options)
    return [program, *options, *rest]
