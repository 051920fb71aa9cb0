"""The dialogs for approving, commenting and sending back."""

from collections.abc import Callable, Sequence

from thurbox.git.diff import DiffLine
from thurbox.ops.prompts import prompts
from thurbox.ops.review import approval, comments
from thurbox.ops.review.conflicts import Conflicted
from thurbox.ops.review.sheet import Sheet
from thurbox.store.review import Comment
from thurbox.store.sessions import Session
from thurbox.tui.dialogs.fields import Pick
from thurbox.tui.dialogs.form import Form
from thurbox.tui.dialogs.paragraphs import Paragraphs
from thurbox.tui.dialogs.typing import Option
from thurbox.tui.look import ink
from thurbox.tui.look.words import count
from thurbox.tui.ui import Ui

Verdict = approval.Approval | Conflicted | approval.Outdated

_MOST_QUOTED = 4


class ApproveForm(Form[Verdict]):
    def __init__(self, ui: Ui, sheet: Sheet, message: str, usual: str) -> None:
        """`usual` is the way that is offered first."""
        self._review, base = sheet.review, sheet.review.works[0].base[0]
        ways = [
            Option("commit", "Commit", "stays on its branch"),
            Option("merge", "Merge", f"goes into {base}, with its commits"),
            Option("squash", "Squash", f"goes into {base}, as one commit"),
            Option("push", "Push", "its branch goes to the remote"),
            Option("pr", "Pull request", f"is pushed, and proposed for {base}"),
        ]
        self._how = Pick("How", sorted(ways, key=lambda way: way.value != usual))
        self._message = Paragraphs("Message", message)
        unsent = f", with {count(len(sheet.comments), 'comment')} not sent" * bool(sheet.comments)
        heading = f"Approve {sheet.review.session.name}{unsent}"
        super().__init__(ui, heading, "approve", [self._how, self._message], self._prepare_approval)

    def choosing(self) -> bool:
        return False

    def _prepare_approval(self) -> Callable[[], Verdict]:
        how, message, review = self._how.value, self._message.value, self._review

        def approve() -> Verdict:
            try:
                return approval.approve(
                    self.ui.core, review.session, how, message, review.fingerprint
                )
            except (Conflicted, approval.Outdated) as refusal:
                return refusal  # Nothing in this form would help.

        return approve


def comment_form(ui: Ui, session_id: str, path: str, lines: Sequence[DiffLine]) -> Form[object]:
    text = Paragraphs("", placeholder="It is kept until you send it back.")

    def prepare() -> Callable[[], object]:
        words = text.value
        return lambda: comments.comment_on_diff(session_id, path, lines, words)

    where = path if len(lines) < 2 else f"{count(len(lines), 'line')} of {path}"
    line = f":{lines[0].new or lines[0].old}" if len(lines) == 1 else ""
    form = Form[object](ui, f"Comment on {where}{line}", "keep", [text], prepare)
    form.quote([f"{each.kind} {each.text}" for each in lines[:_MOST_QUOTED]])
    return form


def edit_form(ui: Ui, comment: Comment) -> Form[object]:
    text = Paragraphs("", comment.text)

    def prepare() -> Callable[[], object]:
        words = text.value
        return lambda: comments.edit_comment(comment.id, words)

    return Form(ui, f"Comment on {comments.place_of(comment)}", "keep", [text], prepare)


def send_back_form(ui: Ui, session: Session, kept: Sequence[Comment]) -> Form[prompts.Sent]:
    places = ", ".join(map(comments.place_of, kept))
    about = (
        f"Anything to add? It goes with your comments on {places}."
        if kept
        else "What is to change?"
    )
    text = Paragraphs("", placeholder=ink.printable(about))

    def prepare() -> Callable[[], prompts.Sent]:
        words = text.value
        return lambda: comments.send_back(ui.core, session, words)

    heading = f"Send {count(len(kept), 'comment') if kept else 'it'} back to {session.name}"
    return Form(ui, heading, "send", [text], prepare)
