"""Streamable HTTP. Whoever gets through can run commands, so every request is checked."""

import hmac
import os
import socket
import sys
from collections.abc import Callable, Sequence
from typing import Any

import uvicorn
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from thurbox.errors import ThurboxError
from thurbox.ops.core import Core
from thurbox.ops.setup.mcp_clients import bearer_token

PATH = "/mcp"
MAX_BODY_BYTES = 8 * 1024 * 1024  # The longest prompt, with every character escaped.
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_EVERYWHERE = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_SHUTDOWN_SECONDS = 1


def client_entry(core: Core, host: str, port: int) -> dict[str, Any]:
    headers = {"Authorization": f"Bearer {bearer_token(core)}"}
    return {"type": "http", "url": _url(host, port), "headers": headers}


def serve(
    core: Core, make_app: Callable[..., ASGIApp], host: str, port: int, names: Sequence[str]
) -> None:
    from mcp.server.transport_security import TransportSecuritySettings

    by_the_guard = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    app = make_app(
        streamable_http_path=PATH,
        max_request_body_size=MAX_BODY_BYTES,
        transport_security=by_the_guard,
    )
    guard = Guard(app, bearer_token(core), [*_LOOPBACK, _EVERYWHERE.get(host, host), *names])
    listener = _listen(host, port)
    advice = "the same command with --print-config gives a client its token"
    print(f"Serving {_url(host, listener.getsockname()[1])} ({advice})", file=sys.stderr)
    config = uvicorn.Config(
        guard, ws="none", log_level="critical", timeout_graceful_shutdown=_SHUTDOWN_SECONDS
    )
    uvicorn.Server(config).run([listener])


class Guard:
    """The SDK's list of hosts is fixed, but a server on 0.0.0.0 has any address of the machine."""

    def __init__(self, app: ASGIApp, token: str, names: Sequence[str]) -> None:
        self._app, self._token, self._names = app, token.encode(), names

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else self._refusal(Request(scope))
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, request: Request) -> Response | None:
        address, port = request.scope["server"]
        names = [_bracketed(name.lower()) for name in (address, *self._names)]
        # Any port in Host, which a tunnel changes. Another port's page is another origin.
        hosts = [_without_port(host.lower()) for host in request.headers.getlist("host")]
        if len(hosts) != 1 or hosts[0] not in names:
            return _refused(421, "unknown Host; start thurbox-mcp with --allow-host for that name")
        origins = {origin.lower() for origin in request.headers.getlist("origin")}
        if not origins <= {f"http://{name}:{port}" for name in names}:
            return _refused(403, "a web page of another origin may not call thurbox-mcp")
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(token.encode(), self._token):
            problem = "the bearer token is missing or wrong; see thurbox-mcp --print-config"
            return _refused(401, problem, {"WWW-Authenticate": "Bearer"})
        return None


def _listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except OSError as error:
        cause = (
            error.strerror if isinstance(error, socket.gaierror) else os.strerror(error.errno or 0)
        )
        raise ThurboxError(
            f"cannot listen on {_bracketed(host)}:{port} ({cause}); choose another --host or --port"
        ) from None
    # asyncio does not set this on a socket made here, and each answer would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _refused(status: int, problem: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"error": problem}, status, headers)


def _url(host: str, port: int) -> str:
    return f"http://{_bracketed(_EVERYWHERE.get(host, host))}:{port}{PATH}"


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _without_port(host: str) -> str:
    name, _, port = host.rpartition(":")
    return name if port.isdigit() else host
