"""Running an MCP server for one session."""

import shlex

from thurbox.agents.equipment import Server
from thurbox.agents.shapes import LaunchRequest


def server_command(server: Server, request: LaunchRequest, files: dict[str, bytes]) -> list[str]:
    """The command that runs a server from a private script, which is added to `files`.

    So its secrets are in no agent's argv, and no CLI takes a `$` in them for a variable.
    """
    ours = {name: value for name, value in request.env.items() if name.startswith("THURBOX_")}
    lines = [
        f"export {name}={shlex.quote(value)}" for name, value in {**ours, **server.env}.items()
    ]
    path = f"{request.support_dir}/servers/{server.name}.sh"
    files[path] = "\n".join(
        [*lines, f"exec {shlex.join([server.command, *server.args])}\n"]
    ).encode()
    return ["sh", path]
