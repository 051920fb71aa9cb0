"""Who may work in another session's checkout, and finding that checkout again at set-up."""

from collections.abc import Sequence

import msgspec

from thurbox.config.files import Config
from thurbox.errors import NotFound, ThurboxError, UsageError
from thurbox.model import IN_TURN
from thurbox.ops.checkouts.repositories import locate
from thurbox.ops.core import Core
from thurbox.ops.refs import given_or_caller
from thurbox.ops.state.refresh import refresh
from thurbox.store.sessions import Phase, Session
from thurbox.store.worktrees import Worktree, worktrees_of

SELF = "self"


class SharedCheckout(msgspec.Struct):
    """A checkout as it was found when it was asked for."""

    named_id: str  # the session that it was named by, which may itself be a guest there
    owner_id: str
    folder: str
    top: str  # of the working tree that holds the folder
    others: list[str] = []  # the other folders of an owner with several repositories
    is_extra: bool = False  # only an added folder, and not where the session starts
    is_approved: bool = False


def checkout_named(core: Core, ref: str, host: str) -> SharedCheckout:
    if ref == SELF and core.caller_id is None:
        raise UsageError("--checkout self works only inside a session; name the session")
    if "/" in ref or ref.startswith("."):
        raise UsageError("--checkout takes a session or `self`, never a path; see `session list`")
    named = given_or_caller(core, None if ref == SELF else ref, "--checkout")
    if named.host != host:
        raise ThurboxError(
            f"{named.name} is on host {named.host}, and a checkout is not shared across hosts; "
            f"work there with --host {named.host}, or in a worktree on {host}"
        )
    rows = [] if named.guest_of else worktrees_of(named)
    others = [*(row.worktree_path for row in rows[1:]), *named.extra_dirs]
    top = locate(core, host, named.cwd).checkout
    return _permitted(
        core, SharedCheckout(named.id, named.guest_of or named.id, named.cwd, top, others)
    )


def checkout_around(
    core: Core, host: str, folder: str, *, is_extra: bool = False
) -> SharedCheckout | None:
    """The checkout around a path in a session's worktree. The operator's is noted, not checked."""
    rows = Worktree.select(Worktree.session_id, Worktree.worktree_path).where(Worktree.host == host)
    parents = [folder[:end] for end, character in enumerate(f"{folder}/") if character == "/"]
    around = rows.where(Worktree.worktree_path.in_(parents))
    row = around.order_by(Worktree.worktree_path.desc()).first()
    if row is None:
        return None
    caller = Session.get_or_none(Session.id == core.caller_id)
    named_id = caller.id if caller and caller.guest_of == row.session_id else row.session_id
    share = SharedCheckout(named_id, row.session_id, folder, row.worktree_path, is_extra=is_extra)
    return _permitted(core, share) if core.caller_id else share


def needs_approval(core: Core, shares: Sequence[SharedCheckout]) -> bool:
    waiting = core.caller_id and not all(share.is_approved for share in shares)
    return bool(waiting) and _setting(core) == "ask"


def approved(shares: Sequence[SharedCheckout]) -> list[SharedCheckout]:
    return [msgspec.structs.replace(share, is_approved=True) for share in shares]


def confirm(core: Core, shares: Sequence[SharedCheckout], *, may_wait: bool = False) -> None:
    """Check shared checkouts again at set-up, which may be long after the asking.

    With `may_wait`, an approval that is still to come is no obstacle.
    """
    if not may_wait and needs_approval(core, shares):
        raise ThurboxError('share_checkouts is now "ask"; ask again, for the operator to approve')
    for share in shares:
        named = _named(share)
        if core.caller_id:
            _check_setting(core, named)
        where = locate(core, named.host, share.folder)
        if where.checkout != share.top:
            raise ThurboxError(f"{share.top} is no longer the checkout of {named.name}; ask again")


def refuse_while_working(core: Core, share: SharedCheckout) -> None:
    """Refuse a checkout whose files another agent is in the middle of writing."""
    if share.named_id == core.caller_id:
        return
    both = Session.id.in_({share.named_id, share.owner_id} - {core.caller_id})
    sessions = list(Session.select().where(both, Session.phase == Phase.LIVE))
    refresh(core, sessions)
    for session in (session for session in sessions if session.state in IN_TURN):
        raise ThurboxError(f"{session.name} is working in that checkout; let its turn end first")


def is_callers_child(core: Core, session: Session) -> bool:
    return core.caller_id in (session.creator_id, session.parent_id)


def owner_name(share: SharedCheckout) -> str:
    return str(Session.select(Session.name).where(Session.id == share.owner_id).scalar() or "")


def _permitted(core: Core, share: SharedCheckout) -> SharedCheckout:
    if core.caller_id:
        named = _named(share)
        _check_setting(core, named)
        if named.id != core.caller_id and not is_callers_child(core, named):
            raise ThurboxError(
                f"an agent may share only its own checkout (`self`) or that of a session it "
                f"started, and {named.name} is neither; ask the operator"
            )
    refuse_while_working(core, share)
    return share


def _check_setting(core: Core, named: Session) -> None:
    if _setting(core) == "off":
        raise ThurboxError(
            f'sharing the checkout of {named.name} is refused while share_checkouts is "off"; '
            'use a worktree of its own, or have the operator set "ask" or "on" in settings.toml'
        )


def _setting(core: Core) -> str:
    """`share_checkouts`, read from the file, since this process may not have seen a change yet."""
    return Config(core.paths.config_dir).settings.share_checkouts


def _named(share: SharedCheckout) -> Session:
    named: Session | None = Session.get_or_none(Session.id == share.named_id)
    if named is None:
        raise NotFound("the session whose checkout this was no longer exists")
    if named.phase not in (Phase.LIVE, Phase.CREATING):
        raise ThurboxError(f"session {named.name!r} is deleted; restore it first")
    return named
