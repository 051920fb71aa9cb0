"""The lines under the diff: what stands between this work and its base."""

from collections.abc import Collection, Iterator
from itertools import chain

from thurbox.git.moves import named
from thurbox.ops.review.flags import FLAGS
from thurbox.ops.review.sheet import Sheet
from thurbox.ops.review.survey import Entry
from thurbox.ops.review.work import COMMITTED
from thurbox.ops.state.overview import SessionInfo
from thurbox.tui.look import styled
from thurbox.tui.look.hints import Hint, hint_parts
from thurbox.tui.look.sessions import QUEUE_LOOKS
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.look.words import count
from thurbox.tui.ui import Ui

_FAILURE_LINES = 3
CHECK_LOOKS = {
    "passed": ("✓", styled.SUCCESS),
    "failed": ("✗", styled.ERROR),
    "running": ("◐", styled.SECONDARY),
    "not run": ("○", styled.MUTED),
}


def facts(
    ui: Ui,
    session: SessionInfo,
    sheet: Sheet,
    entry: Entry | None,
    picks: Collection[str],
    *,
    is_checking: bool,
    is_stale: bool,
) -> Iterator[Line]:
    def fact(glyph: str, style: str, what: str, detail: str, *hints: Hint) -> Line:
        keys = styled.joined((hint_parts(ui.keymap, hint) for hint in hints), "  ")
        return Line([Part(f"{glyph} {what}", style), Part(f"  {detail}", styled.MUTED)], keys)

    if landing := session.landing:
        standing = QUEUE_LOOKS[landing.status]
        what = "In the merge queue" if session.is_landing else "Not landed"
        ways = [Hint("merge_queue", "watch" if session.is_landing else "output")]
        ways += [Hint("fix")] * (not session.is_landing)
        yield fact(standing.glyph, standing.style, what, landing.detail, *ways)
    if is_stale:
        yield fact("!", styled.WARNING, "The files have changed since", "", Hint("reload"))
    if sheet.conflict:
        yield fact(
            "✗", styled.ERROR, "Conflicts with its base", ", ".join(sheet.conflict), Hint("fix")
        )
    for base, paths in () if sheet.conflict else session.conflicts.bases.items():
        yield fact("≠", styled.ERROR, f"Conflicts with {base}", named(paths), Hint("fix"))
    if rivals := ui.overview.rivals_of(session):
        shared = {path for rival in rivals for path in session.conflicts.sessions[rival.id]}
        names = named([rival.name for rival in rivals])
        yield fact("≈", styled.WARNING, f"Conflicts with {names}", named(sorted(shared)))
    if session.conflicts.problem:
        yield fact("!", styled.WARNING, "Its conflicts are not known", session.conflicts.problem)
    if entry and (flagged := entry.flagged):
        first, *others = (FLAGS[flag] for flag in flagged)
        what = ", ".join([first, *(words[0].lower() + words[1:] for words in others)])
        yield fact("⚑", styled.WARNING, what, named([*dict.fromkeys(chain(*flagged.values()))]))
    if entry and entry.left_behind:
        left = named(entry.left_behind)
        yield fact(
            "→", styled.WARNING, "Left in its own worktree", left, Hint("share", "move back")
        )
    apart = [file for file in sheet.files if file.apart and file.path not in picks]
    if committed := [file.path for file in apart if str(file.apart).endswith(COMMITTED)]:
        keys = Hint("include"), Hint("delete", "drop file")
        yield fact(
            "✗",
            styled.ERROR,
            "The agent committed what is not its own",
            named(committed),
            *keys,
        )
    if others := [file.path for file in apart if file.path not in committed]:
        yield fact("○", styled.MUTED, "Stays out", named(others), Hint("include"))
    if sheet.missed:
        yield fact("!", styled.WARNING, "A checkpoint was missed", sheet.missed)
    if (check := sheet.check) and not session.is_landing:
        status = "running" if is_checking else check.status
        hints = {
            "failed": [Hint("details", "output"), Hint("fix")],
            "not run": [Hint("check", "run")],
        }
        yield fact(*CHECK_LOOKS[status], f"Check {status}", check.command, *hints.get(status, ()))
        if status == "failed":
            for line in [*filter(str.strip, check.output.split("\n"))][-_FAILURE_LINES:]:
                yield Line([Part(f"  {line}", styled.MUTED)])
    if pr := session.pr:
        review = (pr.review or "").replace("_", " ")
        words = ", ".join(filter(None, (pr.state, pr.checks and f"checks {pr.checks}", review)))
        is_troubled = "pull-request" in session.attention
        look = ("✗", styled.ERROR) if is_troubled else ("◇", styled.SECONDARY)
        yield fact(*look, f"#{pr.number} {words}", pr.url, *[Hint("fix")] * is_troubled)
    if session.behind and sheet.files and not (sheet.conflict or session.conflicts.bases):
        behind = f"{count(session.behind, 'commit')} behind {session.base_branch}"
        yield fact("↓", styled.MUTED, behind, "", Hint("sync"))
    for ahead in sheet.unpushed:
        words = f"{ahead.branch} is {count(ahead.commits, 'commit')} ahead of {ahead.remote}"
        yield fact("↑", styled.SECONDARY, words, "", Hint("push_base"))
