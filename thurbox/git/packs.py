"""Copying objects out of a repository, beyond the reach of `git gc`, and putting them back."""

from collections.abc import Collection

from thurbox.git.command import HostGit


def list_objects(git: HostGit, wanted: Collection[str], but: Collection[str]) -> list[str]:
    """The objects of the index and of the commits `wanted`, less those of the commits `but`."""
    # Unless its tree is named too, git leaves out only some of a commit's files.
    revisions = [*wanted, *(f"^{commit}{part}" for commit in but for part in ("", "^{tree}"))]
    listing: str = git.rev_list(
        *("--single-worktree", "--objects", "--no-object-names", "--missing=allow-any"),
        *("--indexed-objects", "--stdin"),
        istream=_lines(revisions),
        kill_after_timeout=None,
    )
    return listing.split()


def pack(git: HostGit, objects: Collection[str], folder: str) -> None:
    """Write the objects to packs in `folder`, and read those back to verify them."""
    if not objects:
        return
    git.host.make_dirs(folder)
    names = git.pack_objects(
        "--quiet", f"{folder}/pack", istream=_lines(objects), kill_after_timeout=None
    )
    git.verify_pack(*(f"{folder}/pack-{n}.idx" for n in names.split()), kill_after_timeout=None)


def unpack(git: HostGit, folder: str) -> None:
    """Give the repository the objects that `pack` wrote to `folder`."""
    for name in git.host.list_dir(folder):
        if name.endswith(".pack"):
            command = git.argv("unpack-objects", "-q")
            git.host.run(
                ["sh", "-c", 'exec "$@" <"$0"', f"{folder}/{name}", *command], timeout=None
            )


def _lines(items: Collection[str]) -> str:
    return "".join(f"{item}\n" for item in items)
