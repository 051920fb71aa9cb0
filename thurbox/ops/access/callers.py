"""The guards that review's steps still call themselves."""

from thurbox.errors import ThurboxError
from thurbox.ops.core import Core
from thurbox.ops.policy import caller_of


def require_full(core: Core, action: str) -> None:
    if (caller := caller_of(core)) and caller.level != "full":
        raise ThurboxError(f"{action} needs full access, but {caller.described}; ask the operator")


def refuse_if_read_only(core: Core, action: str) -> None:
    if (caller := caller_of(core)) and caller.level == "read-only":
        raise ThurboxError(f"{caller.described}, so it cannot {action}; ask the operator")
