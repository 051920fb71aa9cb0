"""Where thurbox-cli starts, before it has imported anything that an upgrade could take away."""

import os
import sys
import time

_TRIES, _MOST_TRIES = "THURBOX_TRIES", 20


def main() -> None:
    started, tries = _identity(), int(os.environ.pop(_TRIES, 0))
    try:
        from thurbox.cli.main import main

        main()
    except Exception as error:
        # pip replaces the libraries one at a time, and thurbox last.
        if tries >= _MOST_TRIES or not (isinstance(error, ImportError) or _identity() != started):
            raise
        if "THURBOX_SESSION" not in os.environ or _has_begun():
            sys.exit(f"error: thurbox is being upgraded, or is damaged ({error}); try again")
        time.sleep(0.25)
        # In a session this is a script that waits until the upgrade is over.
        os.execvpe("thurbox-cli", sys.argv, {**os.environ, _TRIES: str(tries + 1)})


def _identity() -> int | None:
    """As ops.installation does, which by then may be gone or be the new version's."""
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
