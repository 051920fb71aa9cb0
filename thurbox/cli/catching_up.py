"""`search`, `digest` and `session snooze`."""

import click

from thurbox.cli.framework import REF, TEXT, core, find, verb
from thurbox.cli.output import note, show, wants_text


@verb()
@click.argument("words", type=TEXT, metavar="TEXT")
@click.option("--project", help="Only the sessions of this project.")
@click.option("--deleted", is_flag=True, help="The sessions in the trash too.")
@click.option("--limit", type=click.IntRange(1, 100_000), default=100, help="By default, 100 hits.")
def search(words: str, project: str | None, deleted: bool, limit: int) -> None:
    """Find text in names, branches, changed files, prompts and replies."""
    from thurbox.ops.actions.search import search_sessions

    chosen = None
    if project is not None:
        from thurbox.ops.sessions.projects import find_project

        core()
        chosen = find_project(project)
    hits, notes = search_sessions(core(), words, chosen, deleted, limit)
    note(notes)
    if wants_text():  # A table cuts `text` short, perhaps before the match.
        hits = [{**hit, "session": _marked(hit), "found": hit["text"]} for hit in hits]
    show(hits, columns=("session", "kind", "created_at", "found"))


@verb()
@click.option(
    "--since",
    metavar="WHEN",
    help="Such as 2h, 9:30 or 2030-01-31. By default, when you last left the dashboard.",
)
def digest(since: str | None) -> None:
    """Say who failed, waits, landed or finished, and what they said."""
    from thurbox.ops.actions.catching_up import get_digest

    entries = get_digest(core(), since)
    columns = ["session", "outcome", "turns", "text"]
    if wants_text():
        entries = [{**entry, "session": _marked(entry)} for entry in entries]
        for entry in (entry for entry in entries if entry["cost_usd"] is not None):
            entry["cost"] = f"${entry['cost_usd']:.2f}"
        columns[3:3] = ["cost"] * any("cost" in entry for entry in entries)
    show(entries, columns=columns)


@verb()
@click.argument("ref", type=REF)
@click.option(
    "--for", "duration", metavar="DURATION", default="1h", help="By default 1h; 0s ends it."
)
def snooze(ref: str, duration: str) -> None:
    """Keep a session from asking for you, until the time is up or it goes back to work."""
    from thurbox.ops.actions.catching_up import snooze_session

    result = snooze_session(core(), find(ref), duration)
    how = f"snoozed for {duration}" if result["snoozed_until"] else "not snoozed"
    show(result, f"{result['session_name']} is {how}.")


def _marked(row: dict[str, object]) -> str:
    return f"{row['session_name']}{' (deleted)' if row['deleted'] else ''}"
