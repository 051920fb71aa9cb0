"""`question`."""

import textwrap
from typing import Any

import click

from thurbox.cli.framework import ID, TEXT, Group, core
from thurbox.cli.output import show
from thurbox.ops.actions import questions

question = Group("question", help="Read and answer the dialogs that agents are showing.")


@question.command("list")
def list_() -> None:
    """List the open dialogs, each with its whole command, edit or question."""
    rows = questions.list_questions(core())
    show(rows, "\n\n".join(map(_card, rows)) or "None.")


def _card(row: dict[str, Any]) -> str:
    heading = f"{row['id']}  {row['session_name']}  {row['tool'] or row['kind']}"
    warning = [] if row["whole"] else ["(There is more than this. See its pane.)"]
    text = textwrap.indent(row["text"], "  | ", lambda _: True)
    options = (f"{number}. {label}" for number, label in enumerate(row["options"], 1))
    return "\n".join([heading, text, *(f"  {x}" for x in (*row["notes"], *warning, *options))])


@question.command("answer")
@click.argument("question_ids", type=ID, nargs=-1, required=True, metavar="ID...")
@click.argument("answer", metavar="allow|deny|NUMBER")
@click.option("--text", type=TEXT, default="", help="The agent's next prompt, such as a reason.")
def answer_(question_ids: tuple[int, ...], answer: str, text: str) -> None:
    """Allow this once, deny, or take an option. A dialog that has gone or changed gets no key."""
    rows = questions.answer_questions(core(), list(question_ids), answer, text)
    said = "\n".join(f"{row['session_name']}: {row['option']}" for row in rows)
    show(rows if len(question_ids) > 1 else rows[0], said)
