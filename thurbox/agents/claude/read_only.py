"""Shell commands that only read, for a CLI whose own rules would let a user's standing ones by."""

import re
from collections.abc import Sequence
from shlex import quote

from thurbox.agents.mail import MAIL_COMMANDS, MAIL_ONLY_JSON, QUOTED_JSON

_PROGRAMS = (
    *("cat", "head", "tail", "ls", "wc", "grep", "rg", "pwd", "cd", "diff", "stat", "echo"),
    "git( --no-pager)? (status|diff|log|show|blame|ls-files|rev-parse|merge-base)",
    "thurbox-cli (session (list|get|capture)|review (list|show)|(task|request) (list|show))",
)
_ARGUMENTS = rf"( ([A-Za-z0-9_ ./:=,@%+*~^-]|{QUOTED_JSON})*)?( 2>(&1|/dev/null))?"
_WRITING_OPTIONS = "(git|rg) .*--(outp|pre[ =]|hostname-bin)"

_GUARD = r"""said=$(cat); export LC_ALL=C
holds() { printf %s "$1" | grep -qE -e "$2"; }
holds "$said" "$mail" && exit
holds "$said" "$reading" && ! holds "$(printf %s "$said" | tr -d "'\"\\\\")" "$writing" && exit
echo "This session is read-only. It may run cat, ls, grep, git diff, log, show and the like, and \
thurbox-cli message, with plain or quoted arguments and no redirection." >&2
exit 2
"""


def guard_script(allowed: Sequence[str]) -> bytes:
    """A hook that fails for a JSON call whose `command` may write. `allowed` are tool rules."""
    granted = (re.fullmatch(r"Bash\(([\w ./=-]*[\w.])[ :]?\*?\)", rule) for rule in allowed)
    own = [found[1].replace(".", r"\.") for found in granted if found]
    command = f"({'|'.join([*_PROGRAMS, *MAIL_COMMANDS, *own])}){_ARGUMENTS}"
    patterns = {
        "mail": f'[{{,]"command":{MAIL_ONLY_JSON}[,}}]',
        "reading": rf'[{{,]"command":"{command}(( ?[|;] ?| && | \|\| ){command})*"[,}}]',
        "writing": _WRITING_OPTIONS,
    }
    return "".join(
        [*(f"{name}={quote(text)}\n" for name, text in patterns.items()), _GUARD]
    ).encode()
