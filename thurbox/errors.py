"""The one family of errors that front ends show. Each names its cause and the way out."""

import errno
import sqlite3


class ThurboxError(Exception):
    exit_code = 1


class UsageError(ThurboxError):
    exit_code = 2


class NotFound(ThurboxError):
    pass


class Ambiguous(ThurboxError):
    exit_code = 3


class TimedOut(ThurboxError):
    exit_code = 4


class SessionEnded(ThurboxError):
    exit_code = 6


class Refused(ThurboxError):
    """The policy does not let this caller do that."""


class Requested(ThurboxError):
    """Not done, but put to the operator. A front end shows `result` as it would a success."""

    def __init__(self, message: str, result: dict[str, object]) -> None:
        super().__init__(message)
        self.result = result


class ConfigError(ThurboxError):
    pass


class HostUnreachable(ThurboxError):
    pass


_DISK_FULL = "the disk is full; free some space, for example with `session purge`"
_FILE_ADVICE: dict[int | None, str] = {
    errno.ENOSPC: f": {_DISK_FULL}",
    errno.EDQUOT: f": {_DISK_FULL}",
    errno.EACCES: "; check the permissions on it and on its folder",
    errno.EROFS: "; mount it for writing",
}
_STORE_ADVICE = {
    "SQLITE_FULL": _DISK_FULL,
    "SQLITE_IOERR": "state.db cannot be written; if the disk is full, try `session purge`",
    "SQLITE_BUSY": "state.db is locked by another program; try again when that is done",
    "SQLITE_READONLY": "state.db is read-only; check the data folder's permissions",
    "SQLITE_CANTOPEN": "state.db cannot be opened; check the data folder's permissions and space",
    "SQLITE_CORRUPT": "state.db is damaged and was left as it is; restore it, or move it away",
    "SQLITE_NOTADB": "state.db is damaged and was left as it is; restore it, or move it away",
}


def expected(error: BaseException) -> ThurboxError | None:
    """The error in words for a person, if the world caused it. None means a bug."""
    if isinstance(error, ThurboxError):
        return error
    if isinstance(error, OSError):
        where = f"{error.filename}: " if error.filename else ""
        return ThurboxError(f"{where}{error.strerror or error}{_FILE_ADVICE.get(error.errno, '')}")
    if isinstance(error, UnicodeError):
        return UsageError("some text or file name is not valid UTF-8; convert it first")
    # peewee wraps the driver's error, which has the code.
    cause: BaseException | None = error
    while cause is not None and not isinstance(cause, sqlite3.Error):
        cause = getattr(cause, "orig", None)
    family = "_".join(getattr(cause, "sqlite_errorname", "").split("_")[:2])
    return ThurboxError(_STORE_ADVICE[family]) if family in _STORE_ADVICE else None
