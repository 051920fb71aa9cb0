"""Where errors go when nobody is there to be told."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from logging.handlers import RotatingFileHandler
from pathlib import Path

from thurbox.errors import expected
from thurbox.ops.core import Core

_LOG_BYTES = 512 * 1024


@contextmanager
def logged(core: Core, doing: str, tell: Callable[[str], None] | None = None) -> Iterator[None]:
    """Log an error and go on, so that one bad session never harms another."""
    try:
        yield
    except Exception as error:
        message = f"{doing}: {explained(error)}"
        with suppress(OSError):  # The error may well be that the disk is full.
            _logger(core.paths.log).error("%s", message, exc_info=expected(error) is None)
        if tell:
            tell(message)


def explained(error: Exception) -> str:
    """An error in one line: its message if it was expected, or else its repr."""
    return str(expected(error) or repr(error))


@cache
def _logger(path: Path) -> logging.Logger:
    logging.raiseExceptions = False
    handler = RotatingFileHandler(path, maxBytes=_LOG_BYTES, backupCount=1, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    logger = logging.Logger("thurbox")
    logger.addHandler(handler)
    return logger
