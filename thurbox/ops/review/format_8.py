"""Moving what format 8 kept under refs/thurbox/sessions out of the users' repositories."""

from collections.abc import Collection, Iterable

from thurbox.errors import HostUnreachable, ThurboxError
from thurbox.git import lfs
from thurbox.git.command import HostGit, without_hooks
from thurbox.git.diff import SUBMODULE, sizes_of
from thurbox.git.moves import Move
from thurbox.git.object_store import ObjectStore
from thurbox.git.snapshot import FORMAT_8_REFS, delete_refs, keeping_start
from thurbox.git.swaps import object_of
from thurbox.hosts.base import Host
from thurbox.ops.checkouts import checkpoints, storage
from thurbox.ops.core import Core
from thurbox.ops.review.steps import records_of
from thurbox.ops.sessions.running import exclusively
from thurbox.store.review import Finding, Step
from thurbox.store.sessions import Session
from thurbox.store.worktrees import worktrees_of


def move_checkpoints(core: Core, host_name: str) -> None:
    """For each session on a host: copy its objects, verify the copies, and delete its refs."""
    landed_here = Step.select(Step.session_id).where(Step.host == host_name)  # from a box
    failure = None
    for session in list(
        Session.select().where((Session.host == host_name) | Session.id.in_(landed_here))
    ):
        try:
            with exclusively(core, session):
                _move_session(core, core.host(host_name), session)
        except HostUnreachable:
            raise
        except ThurboxError as error:  # One broken repository must not hold up the others.
            failure = error
    if failure:
        raise failure


def _move_session(core: Core, host: Host, session: Session) -> None:
    rows = checkpoints.history(session.id) if session.host == host.name else []
    steps = list(Step.select().where(Step.session_id == session.id, Step.host == host.name))
    # A worktree's folder may be in the trash, so git is asked in its repository.
    repos = {move["folder"]: move["folder"] for step in steps for move in step.moves}
    repos |= {folder: entry["repo"] for row in rows for folder, entry in row.folders.items()}
    repos |= {w.worktree_path: w.repo_path for w in worktrees_of(session) if w.host == host.name}
    prefix = f"{FORMAT_8_REFS}/{session.id}/"
    gits = {folder: without_hooks(HostGit(host, repo)) for folder, repo in repos.items()}
    gits = {f: git for f, git in gits.items() if git.for_each_ref(prefix, with_exceptions=False)}
    for folder, git in gits.items():
        entries = [row.folders[folder] for row in rows if folder in row.folders]
        trees = [entry["tree"] for entry in entries] + _seen_trees(session, folder)
        if trees:
            _move_trees(core, git, folder, session, trees, entries[0]["head"] if entries else "")
    for step in (step for step in steps if step.state != "undone" and step.kind != "undo"):
        for number, move in enumerate(map(Move.load, step.moves)):
            if move.folder in gits and not move.record:
                record = ObjectStore(
                    gits[move.folder], f"{records_of(host, step)}/format-8-{number}"
                )
                _move_record(record, move)
                step.moves[number]["record"] = record.path
                Step.update(moves=step.moves).where(Step.id == step.id).execute()
    for git in gits.values():
        delete_refs(git, prefix)


def _seen_trees(session: Session, folder: str) -> list[str]:
    seen = Finding.select().where(
        Finding.session_id == session.id, Finding.kind.startswith("seen-")
    )
    return [tree for finding in seen for tree in finding.value["folders"].get(folder, ())]


def _move_trees(
    core: Core, git: HostGit, folder: str, session: Session, trees: Collection[str], start: str
) -> None:
    store = ObjectStore(git, storage.store_of(git.host, folder).path)
    with storage.objects_lock(core, git.host, folder).held(shared=True):
        with storage.creation_lock(core, git.host, folder).held():
            if not git.host.kind(store.marker):
                store.create()
        borrowed = []
        if start and git.commit_of(start):
            store.run([keeping_start(git, [session.id], start)])
            borrowed = [f"^{start}^{{tree}}"]
        _copy(store, [*sizes_of(store.from_checkout, list(trees)), *borrowed], as_pack=False)


def _move_record(record: ObjectStore, move: Move) -> None:
    entries = [old for swaps in (move.files, move.staged) for old, _ in swaps.values()]
    blobs = [object_of(e) for e in entries if e[:1].isdigit() and not e.startswith(SUBMODULE)]
    revisions = list(sizes_of(record.checkout, blobs))
    if len(record.checkout.commits_of([move.old, move.new])) == 2:
        revisions += [move.old, f"^{move.new}"]
    record.create()
    _copy(record, revisions, as_pack=True)


def _copy(store: ObjectStore, revisions: Iterable[str], *, as_pack: bool) -> None:
    """Copy what the revisions lead to, with its LFS content, and check that it has all arrived."""
    walk = ("--objects", "--no-object-names", "--missing=allow-any", "--stdin")
    lines = "".join(f"{revision}\n" for revision in revisions)
    wanted = store.from_checkout.rev_list(*walk, istream=lines, kill_after_timeout=None).split()
    if not wanted:
        return
    store.run([store.copying_in(lines.split(), as_pack=as_pack)])
    if lost := set(wanted).difference(sizes_of(store.alone, wanted)):
        raise ThurboxError(f"{len(lost)} objects of {store.folder} did not reach {store.path}")
    lfs.keep(store.from_checkout, wanted, store.lfs_folder)
