"""Listing and answering what agents ask in their dialogs."""

from typing import Annotated, NoReturn

from thurbox.errors import UsageError
from thurbox.ops.actions.framework import Json, action
from thurbox.ops.core import Core
from thurbox.ops.prompts import answers
from thurbox.ops.state.questions import dialog_of
from thurbox.ops.tasks import requests

_MOST_AT_ONCE = 1000


@action("question list", tool="list_questions")
def list_questions(core: Core) -> list[Json]:
    """List the dialogs that agents are showing, oldest first. `text` is the whole command, edit or
    question. Those with the same `group` are identical but for their worktree."""
    return [answers.question_object(question) for question in answers.current_questions(core)]


def _ask_to_answer(core: Core, question_ids: list[int], answer: str, text: str = "") -> NoReturn:
    _check(question_ids, answer)
    questions = [answers.find_question(question_id) for question_id in question_ids]
    names, shown = [], []
    for question in questions:
        dialog = dialog_of(question)
        option = answers.chosen_option(dialog, answer, text)
        names.append(answers.question_object(question)["session_name"])
        shown.append("\n".join([dialog.text, *dialog.notes, f"→ {option.label}"]))
    facts = {"session": ", ".join(names), "question": "\n\n".join(shown), "prompt": text}
    arguments = {"question_ids": list(question_ids), "answer": answer, "text": text}
    requests.ask(core, "answer", f"answer {answer} in {facts['session']}"[:200], facts, arguments)


@action("question answer", tool="answer_questions", ask=_ask_to_answer)
def answer_questions(
    core: Core,
    question_ids: Annotated[list[int], "From list_questions."],
    answer: Annotated[str, "allow (this once), deny, or for one question an option's number."],
    text: Annotated[str, "Sent as the agent's next prompt, such as the reason for a denial."] = "",
) -> list[Json]:
    """Answer agents' dialogs. This approves what they ask, so do it only for what the operator has
    agreed to. Nothing is pressed in a dialog that has gone or changed."""
    _check(question_ids, answer)
    return answers.answer_questions(core, question_ids, answer, text)


def _check(question_ids: list[int], answer: str) -> None:
    if not 0 < len(question_ids) <= _MOST_AT_ONCE:
        raise UsageError(f"name from 1 to {_MOST_AT_ONCE} questions; see `question list`")
    if answer.isdigit() and len(set(question_ids)) > 1:
        raise UsageError(
            "a number answers one question, since each numbers its options its own way"
        )
