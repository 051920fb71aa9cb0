"""The entry point of thurbox-mcp."""

import gc
import json
import sys
from collections.abc import Sequence
from contextlib import closing

import click

from thurbox import __version__
from thurbox.errors import expected
from thurbox.ops import admin
from thurbox.ops.core import Core
from thurbox.ops.installation import load_code

INTERRUPTED = 130


@click.command()
@click.option("--transport", type=click.Choice(["stdio", "streamable-http"]), default="stdio")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8080, show_default=True)
@click.option("--allow-host", multiple=True, help="Another name that clients use for this machine.")
@click.option("--print-config", is_flag=True, help="Print a client's configuration, and exit.")
@click.version_option(__version__, message="thurbox %(version)s")
def main(
    transport: str, host: str, port: int, allow_host: Sequence[str], print_config: bool
) -> None:
    """Serve thurbox's tools over the Model Context Protocol."""
    try:
        core = Core()
        if print_config:
            _print_config(core, transport, host, port)
        else:
            _serve(core, transport, host, port, allow_host)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except Exception as error:
        if (known := expected(error)) is None:
            raise
        print(f"error: {known}", file=sys.stderr)
        sys.exit(known.exit_code)


def _print_config(core: Core, transport: str, host: str, port: int) -> None:
    if transport == "stdio":
        entry = admin.server_entry(core)
    else:
        from thurbox.mcp.http import client_entry

        entry = client_entry(core, host, port)
    print(json.dumps({"mcpServers": {admin.SERVER_NAME: entry}}, indent=2))


def _serve(core: Core, transport: str, host: str, port: int, names: Sequence[str]) -> None:
    # Importing makes many objects and no garbage, so collecting meanwhile is wasted time.
    gc.disable()
    from thurbox.mcp.server import Server
    from thurbox.ops.sessions.screens import stay_connected
    from thurbox.ops.setup.mcp_clients import enclosing_session

    core.caller_id = core.caller_id or enclosing_session(core)
    server = Server(core)
    load_code("thurbox.agents", "thurbox.ops")
    gc.freeze()
    gc.enable()
    with closing(stay_connected(core)):
        if transport == "stdio":
            from thurbox.mcp import stdio

            stdio.serve(server.run)
        else:
            from thurbox.mcp import http

            http.serve(core, server.streamable_http_app, host, port, names)
