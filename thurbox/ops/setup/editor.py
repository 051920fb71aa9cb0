"""Opening a session's folder, or a file, in the user's editor."""

import posixpath
import shlex

from thurbox.errors import ThurboxError, UsageError
from thurbox.hosts.base import Host
from thurbox.ops.core import Core
from thurbox.store.sessions import Session

# These open a window of their own. Any other editor is given the terminal.
_WINDOWED = {
    *("code", "code-insiders", "codium", "zed", "zeditor", "subl", "windsurf", "open", "xdg-open"),
    *("idea", "pycharm", "webstorm", "goland", "clion", "rustrover", "gvim", "mvim", "mate"),
    *("kate", "gedit"),
}
# How each is told the line. Any other terminal editor takes `+LINE`, as vi, emacs and nano do.
_AT_LINE = {
    **dict.fromkeys(("code", "code-insiders", "codium", "windsurf"), ("--goto", "{path}:{line}")),
    **dict.fromkeys(("zed", "zeditor", "subl", "hx", "helix"), ("{path}:{line}",)),
    **dict.fromkeys(
        ("idea", "pycharm", "webstorm", "goland", "clion", "rustrover", "kate", "mate"),
        ("--line", "{line}", "{path}"),
    ),
    **dict.fromkeys(("open", "xdg-open"), ("{path}",)),
}


def get_editor(core: Core) -> str:
    return core.config.settings.editor


def set_editor(core: Core, command: str) -> str:
    """Save the editor's command in settings.toml. An empty command clears it."""
    _words(command)
    core.config.set_setting("editor", command.strip())
    return get_editor(core)


def needs_terminal(core: Core) -> bool:
    return posixpath.basename(_command(core)[0]) not in _WINDOWED


def open_in_editor(core: Core, session: Session) -> None:
    """Open a session's folder. An editor that `needs_terminal` runs on its host, and is awaited."""
    folder = session.workspace or session.cwd
    _open(core, core.host(session.host), folder, folder)


def open_at_line(core: Core, host_name: str, folder: str, path: str, line: int) -> None:
    """Open a file of a checkout at a line. `path` is relative to the checkout's `folder`."""
    host, whole = core.host(host_name), f"{folder}/{path}"
    if host.kind(folder) and not host.kind(whole):
        raise ThurboxError(host.located(f"{path} is no longer there"))
    words = _AT_LINE.get(posixpath.basename(_command(core)[0]), ("+{line}", "{path}"))
    _open(core, host, folder, *(word.format(path=whole, line=line) for word in words))


def open_file_in_editor(core: Core, path: str) -> None:
    """Open a file that is on this machine."""
    _open(core, core.host(), posixpath.dirname(path), path)


def _open(core: Core, host: Host, folder: str, *what: str) -> None:
    argv = _command(core)
    if not (needs_terminal(core) or host.is_local):
        raise ThurboxError(f"{argv[0]} cannot open a folder on {host.name}; use a terminal editor")
    if not host.which([argv[0]]):
        advice = "choose another with `thurbox-cli editor set COMMAND`"
        raise ThurboxError(host.located(f"{argv[0]} is not installed; {advice}"))
    if not host.kind(folder):
        raise ThurboxError(host.located(f"{folder} is gone; put it back first"))
    if needs_terminal(core):
        inside = [*argv, *("." if word == folder else word for word in what)]
        host.run_on_terminal(["sh", "-c", 'cd "$1" && shift && exec "$@"', "sh", folder, *inside])
    else:
        host.sh('"$@" </dev/null >/dev/null 2>&1 &', *argv, *what)


def _command(core: Core) -> list[str]:
    choices = (get_editor(core), *map(core.environment.get, ("VISUAL", "EDITOR")), "vi")
    program, *arguments = next(words for choice in choices if (words := _words(choice or "")))
    return [posixpath.expanduser(program), *arguments]


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        raise UsageError(f"the editor command is not valid: {str(error).lower()}") from None
