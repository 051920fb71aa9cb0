"""Shell commands that only read, for a CLI whose own rules would let a user's standing ones by."""

import re
from collections.abc import Sequence
from shlex import quote

from thurbox.agents.adapters._grants import MAIL_COMMANDS

_PROGRAMS = (
    *("cat", "head", "tail", "ls", "wc", "grep", "rg", "pwd", "cd", "diff", "stat", "echo"),
    "git( --no-pager)? (status|diff|log|show|blame|ls-files|rev-parse|merge-base)",
    "thurbox-cli (session (list|get|capture)|review (list|show)|task (list|show)|request list)",
)
# As they look inside a JSON string, to `grep -E`.
_BARE = r"[A-Za-z0-9_ ./:=,@%+*~^-]"
_QUOTED = r"""'([^'"\\]|\\["\\nt])*'|\\"([^"\\$`]|\\[nt]|\\\\\\")*\\\""""
_WRITERS = """"command":"(.*[|;&] ?)?(git|rg) .*--(output|pre[ =]|hostname-bin)"""

_GUARD = """said=$(cat); export LC_ALL=C
printf %s "$said" | grep -qE -e "$readers" && ! printf %s "$said" | grep -qE -e "$writers" && exit
echo "This session is read-only. It may run cat, ls, grep, git diff, log, show and the like, and \\
thurbox-cli message, with plain or quoted arguments and no redirection." >&2
exit 2
"""


def guard_script(allowed: Sequence[str]) -> bytes:
    """A hook that fails for a JSON call whose `command` may write. `allowed` are tool rules."""

    granted = (re.fullmatch(r"Bash\(([\w ./=-]*[\w.])[ :]?\*?\)", rule) for rule in allowed)
    own = [found[1].replace(".", r"\.") for found in granted if found]
    command = f"({'|'.join([*_PROGRAMS, *MAIL_COMMANDS, *own])})( ({_BARE}|{_QUOTED})*)?"
    readers = rf'[{{,]"command":"{command}(( ?[|;] ?| && ){command})*"[,}}]'
    return f"readers={quote(readers)} writers={quote(_WRITERS)}\n{_GUARD}".encode()
