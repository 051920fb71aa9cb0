"""A bare repository in thurbox's data folder, for content that must stay out of the user's."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

from thurbox.git.command import HostGit, without_hooks
from thurbox.git.invocation import TIMEOUT, terminated
from thurbox.hosts.base import Result
from thurbox.hosts.batch import Command, piped, run_batch

LOCATIONS = (
    *("rev-parse", "--path-format=absolute", "--git-path", "index", "--git-path", "objects"),
    "--show-object-format",
)
# info/attributes outranks every .gitattributes, so nothing is converted on its way in or out.
_NO_CONVERSION = "* -text -filter -ident -working-tree-encoding\n"
_THROWAWAY_INDEX = ("core.splitIndex=false", "core.safecrlf=false", "index.skipHash=true")
_EXACT = (
    *("core.symlinks=true", "core.fileMode=true", "core.sparseCheckout=false"),
    *("core.looseCompression=1", "core.bigFileThreshold=32m"),
)
_ABANDONED_SECONDS = 3600


class Locations(NamedTuple):
    """Where a checkout's repository keeps things, as the command LOCATIONS prints it."""

    index_file: str
    objects: str
    object_format: str


class ObjectStore:
    """The store at `path`, for the checkout that `git` runs in.

    It has no refs: thurbox's own records say which of its objects are needed. `checkout` is the
    user's repository, `alone` is the store, and `exact` is the store with the checkout's files.
    """

    def __init__(self, git: HostGit, path: str) -> None:
        self.host, self.folder, self.path = git.host, git.folder, path
        self.marker = f"{path}/info/attributes"  # It is written last.
        self.lfs_folder = f"{path}/lfs-content"  # for the pointers among its objects
        self.checkout = without_hooks(git)
        self.exact = self.checkout.configured(*_EXACT, GIT_DIR=path, GIT_WORK_TREE=git.folder)
        self.alone = without_hooks(git.at("/")).configured(*_EXACT, GIT_DIR=path)

    @cached_property
    def locations(self) -> Locations:
        return Locations(*self.checkout.run(*LOCATIONS).split("\n"))

    @property
    def combined(self) -> HostGit:
        """git that reads the objects of both repositories, and writes new ones to the store."""
        return self.reading_also()

    def reading_also(self, *others: str) -> HostGit:
        """`combined`, with the objects of the stores at these paths as well."""
        return self.checkout.configured(
            "core.bigFileThreshold=32m",
            GIT_OBJECT_DIRECTORY=f"{self.path}/objects",
            **self.borrowing(*others),
        )

    def borrowing(self, *others: str) -> dict[str, str]:
        """The variable that lets git read the user's objects, and those of other stores."""
        return _alternates([self.locations.objects, *(f"{path}/objects" for path in others)])

    @property
    def from_checkout(self) -> HostGit:
        """The checkout's git, able to read the store. It must never write an object."""
        return self.checkout.configured(**_alternates([f"{self.path}/objects"]))

    def creation(self) -> list[Command]:
        """The commands that make the store. They are safe to repeat."""
        options = ("-q", "--bare", "--template=", f"--object-format={self.locations.object_format}")
        return [
            Command(["mkdir", "-p", "-m", "700", self.path, f"{self.path}/info"]),
            self.alone.command("init", *options),
            Command(["tee", self.marker], _NO_CONVERSION),
        ]

    def create(self) -> None:
        self.run(self.creation())

    def create_from(self, other: "ObjectStore", objects: Iterable[str]) -> None:
        """Make the store, with copies of some objects of another."""
        receiver = self.alone.argv("unpack-objects", "-q")
        self.run([*self.creation(), _transfer(other.alone, receiver, objects)])

    def run(self, commands: Sequence[Command], timeout: float | None = None) -> list[str]:
        """Run commands in one round trip. Gives their outputs, or raises the first failure."""
        return self.outputs(run_batch(self.host, [commands], timeout=timeout))

    def outputs(self, results: Iterable[Result]) -> list[str]:
        return [self.checkout.output(result, f"git in {self.folder}") for result in results]

    def new_scratch(self) -> "Scratch":
        return Scratch(f"{self.path}/scratch-{int(time.time())}-{os.urandom(6).hex()}")

    @contextmanager
    def scratch(self) -> Iterator["Scratch"]:
        scratch = self.new_scratch()
        try:
            yield scratch
        finally:
            self.host.remove(*scratch.paths)

    def copying_in(self, revisions: Iterable[str], *options: str, as_pack: bool = False) -> Command:
        """The command that copies what the revisions lead to from the user's repository.

        A revision that starts with ^ names what to leave out. Only loose objects can be swept.
        """
        receive = ("index-pack", "--stdin") if as_pack else ("unpack-objects", "-q")
        return _transfer(self.from_checkout, self.alone.argv(*receive), revisions, options)

    def copy_out(self, revisions: Iterable[str]) -> None:
        """Give the user's repository those objects of the revisions that only the store has."""
        receiver = self.checkout.argv("unpack-objects", "-q")
        source = self.alone.configured(**self.borrowing())
        self.run([_transfer(source, receiver, revisions)])

    def measuring(self) -> Command:
        """The command whose output `bytes_in` reads."""
        return Command(["du", "-sk", self.path])

    def sweep(self, trees: Iterable[str]) -> int:
        """Delete every object that none of these trees holds. Returns the bytes that are left."""
        walk = ("--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing")
        listing = ("--batch-all-objects", "--unordered", "--batch-check=%(objectname)")
        wanted, present = self.run(
            [
                self.alone.command("rev-list", *walk, "--stdin", stdin=_lines(trees)),
                self.alone.command("cat-file", *listing),
            ]
        )
        unwanted = set(present.split()) - set(wanted.split())
        paths = [f"{self.path}/objects/{name[:2]}/{name[2:]}" for name in unwanted]
        for name in self.host.list_dir(self.path):
            kind, _, rest = name.partition("-")
            if kind == "scratch" and int(rest.split("-")[0]) < time.time() - _ABANDONED_SECONDS:
                paths.append(f"{self.path}/{name}")
        removal = Command(["xargs", "-0", "rm", "-rf", "--"], terminated(paths))
        return bytes_in(self.run([removal, self.measuring()], TIMEOUT)[-1])


class Scratch(NamedTuple):
    """Names for the throwaway files of one use of a store."""

    stem: str

    @property
    def paths(self) -> list[str]:
        return [f"{self.stem}.{kind}" for kind in ("index", "exact", "lfs", "folder")]

    @property
    def folder(self) -> str:
        return f"{self.stem}.folder"

    @property
    def index_file(self) -> str:
        return f"{self.stem}.index"

    def converting(self, git: HostGit) -> HostGit:
        """`git` with the throwaway index, keeping git-lfs's copies out of the user's repository."""
        return self.with_index(self.without_lfs_copies(git))

    def with_index(self, git: HostGit) -> HostGit:
        return git.configured(*_THROWAWAY_INDEX, GIT_INDEX_FILE=self.index_file)

    def without_lfs_copies(self, git: HostGit) -> HostGit:
        return git.configured(f"lfs.storage={self.stem}.lfs")

    def exact(self, git: HostGit) -> HostGit:
        return git.configured(*_THROWAWAY_INDEX, GIT_INDEX_FILE=f"{self.stem}.exact")


def bytes_in(du_output: str) -> int:
    return int((du_output.split() or ["0"])[0]) * 1024


def _transfer(
    source: HostGit, receiver: Sequence[str], revisions: Iterable[str], options: Sequence[str] = ()
) -> Command:
    # --local passes over what the receiver has, since the source only borrows that.
    packing = ("-q", "--revs", "--local", "--stdout", "--window=0", "--missing=allow-any")
    sender = source.argv("pack-objects", *packing, *options)
    return Command(piped(sender, receiver), _lines(revisions))


def _lines(items: Iterable[str]) -> str:
    return "".join(f"{item}\n" for item in items)


def _alternates(folders: Sequence[str]) -> dict[str, str]:
    # Quoted, as a colon would otherwise end the path.
    quoted = ('"' + folder.replace("\\", "\\\\").replace('"', '\\"') + '"' for folder in folders)
    return {"GIT_ALTERNATE_OBJECT_DIRECTORIES": ":".join(quoted)}
