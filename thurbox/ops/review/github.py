"""Running GitHub's `gh` where a checkout is, with the user's own login."""

import json
from typing import Any

from thurbox.errors import ThurboxError
from thurbox.hosts.base import NOT_FOUND
from thurbox.ops.core import Core
from thurbox.ops.sessions.commands import run_in_folder
from thurbox.ops.sessions.environment import inherited

ANSWER_SECONDS = 60.0

_PLAIN = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1"}
# These would make it ask about another repository, or colour its JSON.
_MISLEADING = ("GH_REPO", "GH_FORCE_TTY", "CLICOLOR_FORCE", "GIT_DIR", "GIT_WORK_TREE")


def gh(core: Core, host_name: str, folder: str, *arguments: str) -> str:
    host = core.host(host_name)
    variables = {k: v for k, v in inherited(core, host).items() if k not in _MISLEADING}
    argv = ["gh", *arguments]
    result = run_in_folder(core, host_name, folder, argv, variables | _PLAIN, ANSWER_SECONDS)
    if result.code == NOT_FOUND:
        raise ThurboxError(host.located("gh is not installed; install it, and run `gh auth login`"))
    if result.code:
        raise ThurboxError(host.located(f"gh {' '.join(arguments[:2])}: {result.complaint[:500]}"))
    return result.stdout.decode(errors="replace")


def gh_json(core: Core, host_name: str, folder: str, *arguments: str) -> Any:
    try:
        return json.loads(gh(core, host_name, folder, *arguments))
    except ValueError:
        raise ThurboxError(f"gh {' '.join(arguments[:2])} did not print JSON") from None
