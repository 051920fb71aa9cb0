"""Making a checkout's submodules follow a change of the commits that it names for them."""

from thurbox.git.command import HostGit
from thurbox.git.diff import SUBMODULE
from thurbox.git.submodules import move_submodule
from thurbox.git.swaps import ABSENT, Swaps, differences, object_of


def submodules_to_move(git: HostGit, swaps: Swaps) -> Swaps:
    """The swaps of submodules that are filled, and that nobody has put at another commit."""
    found = {}
    for path, (old, new) in swaps.items():
        is_submodule = new.startswith(SUBMODULE) or (old.startswith(SUBMODULE) and not new)
        if is_submodule and git.host.kind(f"{git.folder}/{path}/.git"):
            now = f"{SUBMODULE} {git.at(f'{git.folder}/{path}').commit_of('HEAD')}"
            if now != new and old in (now, ABSENT):
                found[path] = now, new
    return found


def move_submodules(git: HostGit, swaps: Swaps) -> None:
    """Check out each submodule's new commit, and remove those that are gone if nothing is lost."""
    for path, (old, new) in swaps.items():
        if not old.startswith(SUBMODULE):
            continue
        module = git.at(f"{git.folder}/{path}")
        if new.startswith(SUBMODULE):
            move_submodule(git, path, object_of(new))
            inner = differences(module, object_of(old), object_of(new))
            inner = {f"{path}/{name}": pair for name, pair in inner.items()}
            move_submodules(git, submodules_to_move(git, inner))
        elif not new and _holds_nothing_of_its_own(module):
            git.host.remove(module.folder)


def _holds_nothing_of_its_own(module: HostGit) -> bool:
    """Whether all that is in a submodule's folder can be had again from a repository elsewhere."""
    if module.host.kind(f"{module.folder}/.git") != "file":
        return False
    # Its own submodules may hold ignored files, which its status does not show.
    if module.host.kind(f"{module.folder}/.gitmodules"):
        return False
    return not module.status("--porcelain", "--ignored", "-unormal", "--ignore-submodules=none")
