"""The `session` verbs that fork, link and import conversations, and that explain a state."""

from typing import Any

import click

from thurbox.cli.framework import REF, TEXT, core, find, outlive_the_pane, verb
from thurbox.cli.output import note, show


@verb()
@click.argument("ref", type=REF)
@click.option("--name", help="By default, after the conversation.")
@click.option("--worktree", is_flag=True, help="In a new worktree, with the uncommitted work.")
@click.option("--worktree-branch", "branch", help="The same, on a branch of this name.")
@click.option("--prompt", type=TEXT, help="The fork's first prompt.")
@click.option("--agent", help="Hand the work to this CLI instead, with a briefing.")
def fork(ref: str, **options: Any) -> None:
    """Branch a session's conversation into a new session."""
    from thurbox.ops.actions.creating import fork_session

    _show_created(*fork_session(core(), find(ref), **options))


@verb()
@click.argument("ref", type=REF)
@click.argument("conversation", required=False)
def link(ref: str, conversation: str | None) -> None:
    """Bind a session to a conversation, by id or title. Without one, list the candidates."""
    from thurbox.ops.actions.lifecycle import link_session, list_linkable

    if conversation is None:
        _show_candidates(list_linkable(core(), find(ref)))
        return
    outlive_the_pane()
    session = link_session(core(), find(ref), conversation)
    show(session, f"Linked {session['name']}.")


@verb("import")
@click.argument("conversation", required=False)
@click.option("--repo-path", default=".", help="Where it took place. By default, this folder.")
@click.option("--agent", help="By default, whichever has it.")
@click.option("--host", default="local", help="From hosts.toml.")
@click.option("--name", help="By default, after the conversation.")
def import_(conversation: str | None, repo_path: str, name: str | None, **where: Any) -> None:
    """Adopt a conversation begun outside thurbox, by id or title. Without one, list them."""
    from thurbox.ops.actions.creating import import_conversation, list_importable

    if conversation is None:
        _show_candidates(list_importable(core(), repo_path, **where))
    else:
        _show_created(*import_conversation(core(), conversation, repo_path, name=name, **where))


@verb()
@click.argument("ref", type=REF)
def explain(ref: str) -> None:
    """Say which signal decided a session's state, and which screen rules match."""
    from thurbox.ops.actions.states import explain_state

    facts = explain_state(core(), find(ref))
    lines = [
        f"{key.replace('_', ' ')}: {value}"
        for key, value in facts.items()
        if key != "rules" and value is not None
    ]
    for rule in facts["rules"]:
        verdict = "matches" if rule["matches"] else "does not match"
        lines.append(f"rule {rule['name']} {verdict}: {rule['pattern']}")
    show(facts, "\n".join(lines))


def _show_created(session: dict[str, Any], notes: list[str]) -> None:
    note(notes)
    show(session)


def _show_candidates(found: list[dict[str, Any]]) -> None:
    show(found, columns=("id", "agent", "title", "updated_at"))
