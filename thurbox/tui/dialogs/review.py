"""The dialogs for approving, commenting and sending back."""

from collections.abc import Callable, Sequence

from thurbox.git.diff import DiffLine
from thurbox.git.moves import named
from thurbox.ops.actions import review as actions
from thurbox.ops.actions.framework import Json, Noted
from thurbox.ops.review import approval, comments
from thurbox.ops.review.approval import Wish
from thurbox.ops.review.committing import Outdated
from thurbox.ops.review.conflicts import Conflicted
from thurbox.ops.review.publishing import Destination
from thurbox.ops.review.reading import seen_kind
from thurbox.ops.review.sheet import Sheet
from thurbox.ops.state.overview import SessionInfo
from thurbox.store.review import LANDINGS, Comment, get_finding
from thurbox.store.sessions import Session
from thurbox.tui.dialogs.fields import Pick
from thurbox.tui.dialogs.form import Form
from thurbox.tui.dialogs.paragraphs import Paragraphs
from thurbox.tui.dialogs.typing import Option
from thurbox.tui.look import styled
from thurbox.tui.look.words import count
from thurbox.tui.ui import Ui

Verdict = approval.Approval | Conflicted | Outdated

_MOST_QUOTED = 4


class ApproveForm(Form[Verdict]):
    """Asks how to approve, and says where the work will go and what stays out."""

    def __init__(
        self, ui: Ui, sheet: Sheet, wish: Wish, destinations: Sequence[Destination]
    ) -> None:
        self._review, self._include = sheet.review, wish.include
        self._destinations, base = destinations, sheet.review.works[0].base[0]
        self._how, self._check = _how_field(base, wish.how), _check_field()
        self._has_check = sheet.check is not None
        choices = [Option(name, name) for each in destinations[:1] for name in each.choices]
        self._repo = Pick("Propose to", choices, advice="Asked once, and kept as gh's default.")
        self._message = Paragraphs("Message", wish.message or "")
        self._explained = ""
        unsent = f", with {count(len(sheet.comments), 'comment')} not sent" * bool(sheet.comments)
        heading = f"Approve {sheet.review.session.name}{unsent}"
        fields = [self._how, self._repo, self._check, self._message]
        super().__init__(ui, heading, "approve", fields, self._prepare_approval)
        apart = [file.path for file in sheet.files if file.apart]
        picks = {
            "Picked": [path for path in apart if path in wish.include],
            "Stays out": [path for path in apart if path not in wish.include],
        }
        self.quote([f"{words}: {named(paths)}" for words, paths in picks.items() if paths])

    @property
    def wish(self) -> Wish:
        """What has been chosen and typed so far."""
        how = self._how.chosen.value if self._how.chosen else "commit"
        return Wish(how, self._message.value, include=self._include)

    def choosing(self) -> bool:
        return False

    def redraw(self) -> None:
        how = self.wish.how
        self._repo.display = how == "pr" and bool(self._repo.options)
        self._repo.disabled = not self._repo.display
        is_on_base = any(work.is_on_base for work in self._review.works)
        self._check.display = self._has_check and (how in LANDINGS or is_on_base)
        self._check.disabled = not self._check.display
        words = [each.push_words if how == "push" else each.pr_words for each in self._destinations]
        where = " ".join(f"It {each}." for each in words) if how in ("push", "pr") else ""
        if where != self._explained or (where and not self._note.display):
            self.say(where)
        self._explained = where
        super().redraw()

    def _prepare_approval(self) -> Callable[[], Verdict]:
        how, message, review = self._how.value, self._message.value, self._review
        pr_repo = self._repo.value if self._repo.display else None
        check = self._check.value == "run"

        def approve() -> Verdict:
            try:
                return actions.approve(
                    self.ui.core,
                    review.session,
                    how,
                    message,
                    review.fingerprint,
                    include=self._include,
                    pr_repo=pr_repo,
                    check=check,
                    wait=False,
                )
            except (Conflicted, Outdated) as refusal:
                return refusal  # Nothing in this form would help.

        return approve


class _SeveralForm(Form[Wish]):
    def choosing(self) -> bool:
        return False


async def approve_several_form(
    ui: Ui, sessions: Sequence[SessionInfo], usual_way: str
) -> Form[Wish]:
    """Asks how to approve several sessions, and names those that have not been looked at."""
    bases = {session.base_branch for session in sessions}
    base = len(bases) == 1 and sessions[0].base_branch
    how = _how_field(base or "its base", usual_way if usual_way in LANDINGS else "merge")
    check = _check_field()

    def prepare() -> Callable[[], Wish]:
        wish = Wish(how.value, check=check.value == "run")
        return lambda: wish

    heading = f"Approve {count(len(sessions), 'session')}"
    form = _SeveralForm(ui, heading, "approve", [how, check], prepare)
    kind = seen_kind(ui.core)
    unseen = await ui.read(lambda: [s.name for s in sessions if not get_finding(s.id, kind)])
    lines = [named([session.name for session in sessions])]
    form.quote(lines + [f"{len(unseen)} not looked at: {named(unseen)}"] * bool(unseen))
    return form


def _how_field(base: str, first: str) -> Pick:
    ways = [
        Option("commit", "Commit", "stays on its branch"),
        Option("merge", "Merge", f"goes into {base}, with its commits"),
        Option("squash", "Squash", f"goes into {base}, as one commit"),
        Option("rebase", "Rebase", f"goes onto {base}, commit by commit"),
        Option("push", "Push", "its branch goes to the remote"),
        Option("pr", "Pull request", f"is pushed, and proposed for {base}"),
    ]
    return Pick("How", sorted(ways, key=lambda way: way.value != first))


def _check_field() -> Pick:
    ways = [
        Option("run", "Run it", "lands only if the project's check passes on the merge"),
        Option("skip", "Skip it", "lands unchecked"),
    ]
    return Pick("Check", ways)


def comment_form(ui: Ui, session_id: str, path: str, lines: Sequence[DiffLine]) -> Form[object]:
    text = Paragraphs("", placeholder="It is kept until you send it back.")

    def prepare() -> Callable[[], object]:
        words = text.value
        return lambda: actions.comment_on_diff(ui.core, session_id, path, lines, words)

    where = path if len(lines) < 2 else f"{count(len(lines), 'line')} of {path}"
    line = f":{lines[0].new or lines[0].old}" if len(lines) == 1 else ""
    form = Form[object](ui, f"Comment on {where}{line}", "keep", [text], prepare)
    form.quote([f"{each.kind} {each.text}" for each in lines[:_MOST_QUOTED]])
    return form


def edit_form(ui: Ui, comment: Comment) -> Form[object]:
    text = Paragraphs("", comment.text)

    def prepare() -> Callable[[], object]:
        words = text.value
        return lambda: actions.edit_comment(ui.core, comment, words)

    return Form(ui, f"Comment on {comments.place_of(comment)}", "keep", [text], prepare)


def send_back_form(ui: Ui, session: Session, kept: Sequence[Comment]) -> Form[Noted[Json]]:
    places = ", ".join(map(comments.place_of, kept))
    about = (
        f"Anything to add? It goes with your comments on {places}."
        if kept
        else "What is to change?"
    )
    text = Paragraphs("", placeholder=styled.printable(about))

    def prepare() -> Callable[[], Noted[Json]]:
        words = text.value
        return lambda: actions.send_back(ui.core, session, words)

    heading = f"Send {count(len(kept), 'comment') if kept else 'it'} back to {session.name}"
    return Form(ui, heading, "send", [text], prepare)
