"""Where a host's data folder holds checkpoints and what undo needs, and the locks on them."""

from thurbox.git.command import HostGit
from thurbox.git.object_store import ObjectStore
from thurbox.git.repository import digest
from thurbox.hosts.base import Host
from thurbox.ops.core import Core
from thurbox.store.locks import FileLock


def store_of(host: Host, folder: str) -> ObjectStore:
    """The store of a checkout's checkpoints. All the sessions that work there share it."""
    return ObjectStore(HostGit(host, folder), f"{host.data_dir}/checkpoints/{_key(host, folder)}")


def undo_folder(host: Host, session_id: str) -> str:
    """The folder of the records from which a session's steps are undone."""
    return f"{host.data_dir}/undo/{session_id}"


def objects_lock(core: Core, host: Host, folder: str) -> FileLock:
    """Shared while new objects are in nobody's records yet, and held alone to sweep the store."""
    return core.lock(f"objects-{_key(host, folder)}")


def creation_lock(core: Core, host: Host, folder: str) -> FileLock:
    """Held to make a checkout's store."""
    return core.lock(f"new-store-{_key(host, folder)}")


def moves_lock(core: Core, host: Host, folder: str) -> FileLock:
    """Held from planning a move in a checkout until its step is done or taken back."""
    return core.lock(f"moves-{_key(host, folder)}")


def _key(host: Host, folder: str) -> str:
    return digest(host.name, folder)[:16]
