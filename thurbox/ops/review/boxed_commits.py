"""Copies on this machine of a box's throwaway commits, so that the forecast can merge them here.

They are made while the box runs, and go with it. None of their objects enters the repository.
"""

from thurbox.errors import ThurboxError
from thurbox.git.command import HostGit
from thurbox.git.invocation import TIMEOUT
from thurbox.git.object_store import ObjectStore
from thurbox.git.repository import digest
from thurbox.ops.core import Core
from thurbox.ops.review.work import Work
from thurbox.ops.sessions.boxes.lifecycle import folder_of
from thurbox.store.boxes import Box
from thurbox.store.sessions import Session

MOST_MIB = 32
_FIRST_BYTES = 'bytes=$1; shift; "$@" | head -c "$bytes"'


def copy_out(core: Core, session: Session, work: Work, commit: str) -> None:
    """Keep what a commit adds to its parent, in the place of the last copy of this work."""
    packing = work.objects.argv("pack-objects", "-q", "--revs", "--stdout")
    revisions, most = f"{commit}\n^{commit}^\n".encode(), MOST_MIB << 20
    pack = work.git.host.sh(_FIRST_BYTES, str(most + 1), *packing, stdin=revisions).stdout
    if len(pack) > most:
        raise ThurboxError(f"work of over {MOST_MIB} MiB in a box is not compared with other work")
    core.host().write(_file(core, session, work.folder), pack)


def load(core: Core, session: Session, folder: str, git: HostGit) -> None:
    """Give git on this machine the copy of a work. It checks each object, as a fetch does."""
    pack = core.host().read(_file(core, session, folder)) or b""
    core.host().run(git.argv("unpack-objects", "-q", "--strict"), stdin=pack, timeout=TIMEOUT)


def scratch_store(core: Core, session: Session, repo: str) -> ObjectStore:
    """A store for a repository on this machine, whose scratch files go with a session's box."""
    return ObjectStore(HostGit(core.host(), repo), _folder(core, session))


def _file(core: Core, session: Session, folder: str) -> str:
    return f"{_folder(core, session)}/outline-{digest(session.id, folder)[:16]}.pack"


def _folder(core: Core, session: Session) -> str:
    return folder_of(core, Box.get(Box.host == session.host))
