"""Running an MCP server for one session."""

import shlex

from thurbox.agents.equipment import Server
from thurbox.agents.shapes import LaunchRequest, pinned_folder


def server_command(server: Server, request: LaunchRequest, files: dict[str, bytes]) -> list[str]:
    """The command that runs a server from a private script, which is added to `files`.

    So its secrets are in no agent's argv, and no CLI takes a `$` in them for a variable.
    """
    ours = {name: value for name, value in request.env.items() if name.startswith("THURBOX_")}
    # From a file, since some CLIs pass a server only a few variables.
    own_path = shlex.quote(f"{pinned_folder(request.support_dir)}/.path")
    lines = [
        f"[ ! -r {own_path} ] || IFS= read -r PATH <{own_path}",
        *(f"export {name}={shlex.quote(value)}" for name, value in {**ours, **server.env}.items()),
    ]
    path = f"{request.support_dir}/servers/{server.name}.sh"
    files[path] = "\n".join(
        [*lines, f"exec {shlex.join([server.command, *server.args])}\n"]
    ).encode()
    return ["sh", path]
