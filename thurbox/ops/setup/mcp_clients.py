"""Who may call thurbox-mcp, and on whose behalf."""

import secrets

from thurbox.config.atomic import replace_file
from thurbox.hosts.processes import ancestors
from thurbox.ops.core import Core
from thurbox.tmux.windows import list_windows, shell_key


def bearer_token(core: Core) -> str:
    """The token that a client over HTTP must show. It is made on first use."""
    path = core.paths.data_dir / "mcp-token"
    with core.lock("mcp-token").held():
        if not (path.exists() and path.read_text("utf-8-sig").strip()):
            replace_file(path, f"{secrets.token_urlsafe(32)}\n".encode())
        path.chmod(0o600)
        return path.read_text("utf-8-sig").strip()


def enclosing_session(core: Core) -> str | None:
    """The session whose agent started this process, though it kept THURBOX_SESSION from it."""
    if not (windows := list_windows(core.tmux())):
        return None
    above = ancestors(core.host())
    ours = (key for key, window in windows.items() if not window.dead and window.pid in above)
    return next((key.removesuffix(shell_key("")) for key in ours), None)
