"""Where thurbox-cli starts, before it has imported anything that an upgrade could take away."""

import gc
import os
import sys
import time

_TRIES, _MOST_TRIES = "THURBOX_TRIES", 20
_PAUSE_SECONDS = 0.25


def main() -> None:
    started, tries = _identity(), int(os.environ.pop(_TRIES, 0))
    gc.set_threshold(100_000)  # Most calls are over before they have made garbage worth collecting.
    try:
        from thurbox.cli.main import main

        main()
    except Exception as error:
        # An installer may take away a library, or another module, a moment before this file.
        if not isinstance(error, ImportError) and _identity() == started:
            raise
        time.sleep(_PAUSE_SECONDS)
        if "THURBOX_SESSION" in os.environ and tries < _MOST_TRIES and not _has_begun():
            # In a session this is a script that waits until an upgrade is over.
            os.execvpe("thurbox-cli", sys.argv, {**os.environ, _TRIES: str(tries + 1)})
        if _identity() != started:
            sys.exit("error: thurbox was upgraded or removed during this call; try again")
        sys.exit(f"error: thurbox cannot load its code ({error}); if that lasts, install it again")


def _identity() -> int | None:
    """When this file was installed. ops.installation may by now be gone, or be a newer one."""
    try:
        return os.stat(__file__).st_mtime_ns
    except OSError:
        return None


def _has_begun() -> bool:
    """Whether it may have read its input or changed anything. Mail changes only the store."""
    if any(word.rpartition("=")[2] == "-" for word in sys.argv):
        return True
    store = getattr(sys.modules.get("thurbox.store.database"), "db", None)
    if store is None or store.is_closed():
        return False
    return sys.argv[1:2] != ["message"] or bool(store.connection().total_changes)
