"""Foreseeing which work will conflict with its base or with other work, by merging in memory.

Each session's work is merged with its base, and the result is kept as an outline. Two outlines are
merged with each other only if their footprints meet, and only once while neither changes.
Work in a box lands on this machine, so it is compared here.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from thurbox.errors import HostUnreachable, ThurboxError, TimedOut
from thurbox.git.diff import sizes_of
from thurbox.git.footprints import Footprint, footprint_of
from thurbox.git.merging import is_ancestor, scaffold, tree_of, trial_merges
from thurbox.git.repository import digest
from thurbox.hosts.local import LOCAL
from thurbox.model import BUSY, State
from thurbox.ops.checkouts.changes import Changes
from thurbox.ops.checkouts.checkouts import checkouts_of
from thurbox.ops.checkouts.storage import store_of
from thurbox.ops.core import Core
from thurbox.ops.review import boxed_commits
from thurbox.ops.review.authorship import changed_by
from thurbox.ops.review.work import Work
from thurbox.ops.sessions.boxes.box_work import origin_of
from thurbox.store.boxes import Box, is_box
from thurbox.store.database import db
from thurbox.store.review import Finding, get_finding, set_finding
from thurbox.store.sessions import Phase, Session

# With this many known, no more are sought, or 200 that all conflict would cost their square.
MOST_RIVALS = 20
_MOST_PATHS = 100
# Kinds of findings. The dashboard's overview reads the last.
_OUTLINES, _VERDICTS, _COUNTED, FORECAST = "outlines", "verdicts", "counted", "forecast"


@dataclass
class Forecast:
    """The paths in which a session's work would conflict."""

    bases: dict[str, list[str]] = field(default_factory=dict)  # by the base's name
    sessions: dict[str, list[str]] = field(default_factory=dict)  # by the other's id
    problem: str | None = None  # why it could not be foreseen

    def by_name(self) -> list[tuple[str, list[str]]]:
        """The bases, and then the sessions that are still there, each with the paths."""
        live = Session.id.in_(list(self.sessions)) & (Session.phase == Phase.LIVE)
        names = {row.id: row.name for row in Session.select(Session.id, Session.name).where(live)}
        rivals = ((names[id], paths) for id, paths in self.sessions.items() if id in names)
        return [*self.bases.items(), *rivals]


@dataclass
class _Outline:
    """A session's work in one checkout, as it would land. It is stored as JSON."""

    key: str  # of all that it was made from
    folder: str
    prefix: str
    repo: str
    base: str
    commit: str = ""  # on top of the base; in the checkout's store, until that is swept
    files: dict[str, Any] = field(default_factory=dict)
    base_conflicts: list[str] = field(default_factory=list)
    problem: str | None = None


class _Checkout:
    """An outline, and what is known of it while it is compared with the others."""

    def __init__(self, session: Session, outline: _Outline) -> None:
        self.session, self.outline = session, outline
        self.is_boxed = is_box(session.host)
        self.footprint = Footprint(outline.files)
        self.rivals: dict[_Checkout, list[str]] = {}

    @cached_property
    def name(self) -> str:
        return self.footprint.signature

    def may_conflict_with(self, other: "_Checkout") -> bool:
        if (self.session.host, self.outline.folder) == (other.session.host, other.outline.folder):
            return False
        if not self.footprint.may_conflict_with(other.footprint):
            return False
        # Only one of a task's attempts will land.
        task = self.session.task_id
        return task is None or task != other.session.task_id


def forecasts() -> dict[str, Forecast]:
    """What is known now, for each session that would conflict."""
    return {id: Forecast(**value) for id, value in _findings(FORECAST).items()}


def forecast_of(session_id: str) -> Forecast:
    return Forecast(**get_finding(session_id, FORECAST) or {})


def base_conflicts(work: Work) -> list[str]:
    """The paths in which a work, as it was read, conflicts with its base."""
    return list(_outline_of(work, {})["base_conflicts"]) if work.head and work.has_changes else []


def foresee(core: Core, sessions: Sequence[Session]) -> None:
    """Read these sessions' files, and bring the forecast up to date."""
    for session in sessions:
        with suppress(ThurboxError):  # Review says what is wrong with it.
            _read_and_outline(core, session)
    compare(core, {session.host for session in sessions})


def follow_counts(core: Core, counts: Mapping[str, Changes]) -> None:
    """`foresee` for the sessions at rest whose counts show an edit, or a base that has moved.

    A rival that is no longer counted, as when it is deleted, is forgotten.
    """
    counted, had_changes = _findings(_COUNTED), outlined()
    moved = {
        id: list(count)
        for id, count in counts.items()
        if list(count) != counted.get(id) and (count.added or count.removed or id in had_changes)
    }
    at_rest = (Session.phase == Phase.LIVE) & Session.state.not_in([*BUSY, State.UNREACHABLE])
    if sessions := list(Session.select().where(at_rest, Session.id.in_(list(moved)))):
        foresee(core, sessions)
        _store(_COUNTED, {session.id: moved[session.id] for session in sessions})
    known = forecasts()
    if ids := [id for id in counts if id in known and known[id].sessions.keys() - counts.keys()]:
        compare(core, set(Session.select(Session.host).where(Session.id.in_(ids)).scalars()))


def outlined() -> set[str]:
    """The sessions that had changes when they were last outlined."""
    return set(_findings(_OUTLINES, with_values=False))


def outline(
    core: Core, session: Session, works: Sequence[Work], shared: dict[str, dict[str, Any]]
) -> None:
    """Merge a session's changed works with their bases, and keep the result for `compare`.

    `shared` holds the outlines just made for others in its checkouts, and gains its own.
    """
    known = {each["key"]: each for each in get_finding(session.id, _OUTLINES) or ()}
    works = [work for work in works if work.head]
    found = [_outline_of(work, known | shared) for work in works]
    shared |= {each["key"]: each for each in found}
    if is_box(session.host):
        found = [
            each if each == known.get(each["key"]) else _out_of_its_box(core, session, work, each)
            for work, each in zip(works, found, strict=True)
        ]
    if found != list(known.values()):
        _store(_OUTLINES, {session.id: found or None})


def compare(core: Core, host_names: Iterable[str]) -> None:
    """Merge the outlines on these hosts with each other, as far as that is still to do."""
    for host in {LOCAL if is_box(name) else name for name in host_names}:
        with suppress(HostUnreachable, TimedOut), core.lock(f"forecast-{digest(host)[:16]}").held():
            _compare_on(core, host)


def _read_and_outline(core: Core, session: Session) -> None:
    works = [Work.read(core, session, each) for each in checkouts_of(core, session)]
    outline(core, session, changed_by(session, works, {}), {})


def _outline_of(work: Work, known: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
    tips = [work.head] if work.is_on_base else work.base_tips
    key = digest(work.folder, work.base[0], work.tree, work.head, *work.forks, *tips)[:16]
    if key in known and not known[key]["problem"]:
        return known[key]
    checkout = work.checkout
    made = _Outline(
        key, work.folder, checkout.prefix, checkout.repo, work.base_branch or work.base[0]
    )
    try:
        if tips:
            _merge_with_base(made, work, tips)
    except (HostUnreachable, TimedOut):
        raise
    except ThurboxError as error:
        made.problem = str(error)
    return vars(made)


def _out_of_its_box(
    core: Core, session: Session, work: Work, made: dict[str, Any]
) -> dict[str, Any]:
    """Copy an outline's commit to this machine. Gives the outline as it is known here."""
    made = made | {"repo": origin_of(session.host, work.checkout.repo)}
    try:
        if made["files"]:
            boxed_commits.copy_out(core, session, work, made["commit"])
    except (HostUnreachable, TimedOut):
        raise
    except ThurboxError as error:
        return made | {"files": {}, "problem": str(error)}
    return made


def _merge_with_base(made: _Outline, work: Work, tips: Sequence[str]) -> None:
    git = work.objects
    if len(tips) > 1:  # The local base first, unless the remote's is simply newer.
        newest = git.merge_base("--independent", *tips).split()
        tips = [tip for tip in tips if tip in newest]
    landed = work.tree
    if work.forks != list(tips) and not work.is_on_base:
        ours = scaffold(git, work.tree, work.head)
        merges = trial_merges(git, [(ours, _with_copies(work, tip)) for tip in tips])
        landed = merges[0].tree
        made.base_conflicts = sorted({path for merge in merges for path in merge.conflicts})
    made.files = footprint_of(git, tips[0], landed).files
    made.commit = scaffold(git, landed, tips[0])


def _with_copies(work: Work, tip: str) -> str:
    """A base's tip, with the commits that it holds only as copies among its ancestors."""
    if not (work.squashed or (work.checkout.row and work.checkout.row.own_since)):
        return tip
    forks = filter(None, work.forks)
    copied = [f for f in forks if not any(is_ancestor(work.git, f, t) for t in work.base_tips)]
    return scaffold(work.objects, tree_of(work.git, tip), tip, *copied) if copied else tip


def _compare_on(core: Core, host: str) -> None:
    lands_there = Session.host == host
    if host == LOCAL:
        lands_there |= Session.host.in_(Box.select(Box.host))
    live = lands_there & (Session.phase == Phase.LIVE)
    kinds = Finding.kind.in_([_OUTLINES, _VERDICTS, FORECAST])
    concerned = Session.id.in_(Finding.select(Finding.session_id).where(kinds))
    sessions = list(
        Session.select().where(live, concerned).order_by(Session.created_at, Session.id)
    )
    outlines, stored = _findings(_OUTLINES), _findings(_VERDICTS)
    verdicts = {pair: paths for some in stored.values() for pair, paths in some.items()}
    checkouts = [_Checkout(s, _Outline(**o)) for s in sessions for o in outlines.get(s.id, ())]
    by_base = defaultdict(list)
    for checkout in (checkout for checkout in checkouts if checkout.outline.files):
        by_base[checkout.outline.repo, checkout.outline.base].append(checkout)
    kept: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for group in by_base.values():
        for (one, other), paths in _judge(core, group, verdicts).items():
            kept[one.session.id][_pair(one, other)] = paths
    found: dict[str, Forecast] = defaultdict(Forecast)
    for checkout in checkouts:
        _add_to(found[checkout.session.id], checkout)
    told = {id: vars(forecast) for id, forecast in found.items() if forecast != Forecast()}
    for kind, before, now in ((_VERDICTS, stored, kept), (FORECAST, _findings(FORECAST), told)):
        _store(kind, {s.id: now.get(s.id) for s in sessions if now.get(s.id) != before.get(s.id)})
    # So that one that is restored is compared again.
    gone = Session.select(Session.id).where(lands_there, Session.phase != Phase.LIVE)
    counted = _findings(_COUNTED, with_values=False)
    _store(_COUNTED, {id: None for id in gone.scalars() if id in counted})


def _judge(
    core: Core, group: Sequence[_Checkout], verdicts: Mapping[str, list[str]]
) -> dict[tuple[_Checkout, _Checkout], list[str]]:
    """Find the rivals among work that lands on one base. Gives each merged pair's conflicts."""
    judged: dict[tuple[_Checkout, _Checkout], list[str]] = {}
    untried: dict[_Checkout, list[_Checkout]] = defaultdict(list)

    def note(one: _Checkout, other: _Checkout, paths: list[str]) -> None:
        judged[one, other] = paths
        if paths:
            one.rivals[other] = other.rivals[one] = paths

    for number, one in enumerate(group):
        for other in filter(one.may_conflict_with, group[number + 1 :]):
            if (paths := verdicts.get(_pair(one, other))) is not None:
                note(one, other, paths)
            else:
                untried[one].append(other)
                untried[other].append(one)
    for one in group:
        others = [other for other in untried[one] if (other, one) not in judged]
        others.sort(key=lambda other: len(other.rivals) >= MOST_RIVALS)
        while others and (room := MOST_RIVALS - len(one.rivals)) > 0:
            some, others = others[:room], others[room:]
            for other, paths in _merge(core, one, some).items():
                note(one, other, paths)
    return judged


def _merge(core: Core, one: _Checkout, others: Sequence[_Checkout]) -> dict[_Checkout, list[str]]:
    """The conflicts of one work with each of these. One that cannot be read now is left out."""
    if one.is_boxed:
        store = boxed_commits.scratch_store(core, one.session, one.outline.repo)
    else:
        store = store_of(core.host(one.session.host), one.outline.folder)
    host, at_hand = store.host, [each for each in (one, *others) if not each.is_boxed]
    stores = [store_of(host, each.outline.folder).path for each in at_hand]
    try:
        with store.scratch() as scratch:
            host.make_dirs(scratch.folder)
            variables = {"GIT_OBJECT_DIRECTORY": scratch.folder, **store.borrowing(*stores)}
            git = store.checkout.configured(**variables)
            for boxed in (each for each in (one, *others) if each.is_boxed):
                boxed_commits.load(core, boxed.session, boxed.outline.folder, git)
            held = sizes_of(git, [each.outline.commit for each in at_hand])
            for swept in (each for each in at_hand if each.outline.commit not in held):
                _outline_anew(core, swept)
            merges = trial_merges(git, [(one.outline.commit, o.outline.commit) for o in others])
    except (HostUnreachable, TimedOut):
        raise
    except ThurboxError:
        if len(others) == 1:
            return {}
        return {o: paths for other in others for o, paths in _merge(core, one, [other]).items()}
    return {o: merge.conflicts[:_MOST_PATHS] for o, merge in zip(others, merges, strict=True)}


def _outline_anew(core: Core, checkout: _Checkout) -> None:
    """Make an outline's commit again, after its store was swept."""
    session = checkout.session
    _store(_OUTLINES, {session.id: None})
    _read_and_outline(core, session)
    for made in get_finding(session.id, _OUTLINES) or ():
        if made["files"] == checkout.outline.files and made["folder"] == checkout.outline.folder:
            checkout.outline = _Outline(**made)


def _add_to(forecast: Forecast, checkout: _Checkout) -> None:
    def shown(paths: Sequence[str]) -> list[str]:
        return [checkout.outline.prefix + path for path in paths[:_MOST_PATHS]]

    forecast.problem = forecast.problem or checkout.outline.problem
    if paths := checkout.outline.base_conflicts:
        forecast.bases.setdefault(checkout.outline.base, []).extend(shown(paths))
    for rival in sorted(checkout.rivals, key=lambda rival: rival.session.name):
        forecast.sessions.setdefault(rival.session.id, []).extend(shown(checkout.rivals[rival]))


def _pair(one: _Checkout, other: _Checkout) -> str:
    return min(one.name, other.name) + max(one.name, other.name)


def _findings(kind: str, *, with_values: bool = True) -> dict[str, Any]:
    column = Finding.value if with_values else Finding.kind
    rows = Finding.select(Finding.session_id, column).where(Finding.kind == kind)
    return {row.session_id: row.value for row in rows}


def _store(kind: str, values: Mapping[str, Any]) -> None:
    """Store findings by session, but for one that has been purged meanwhile."""
    if values:
        with db.atomic():
            for id in list(
                Session.select(Session.id).where(Session.id.in_(list(values))).scalars()
            ):
                set_finding(id, kind, values[id])
