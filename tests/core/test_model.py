"""The code and the docs spell states, prompt statuses and events only as thurbox.model has them."""

import ast
import re
from pathlib import Path

import pytest

import thurbox
from thurbox.config.hooks import Hook
from thurbox.model import EventKind, PromptStatus, State, prompt_event, state_event
from thurbox.store.events import Event

SOURCE = Path(thurbox.__file__).parent
DOCS = SOURCE.parent / "docs"


def table_rows(page, heading):
    section = (DOCS / page).read_text().partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    return [line.split("|")[1:3] for line in section.splitlines() if line.startswith("| ")][1:]


def quoted(text):
    return re.findall(r"`([^`]+)`", text)


def test_the_documented_events_are_exactly_the_enums():
    documented = []
    for prefix, names in table_rows("orchestration.md", "Events"):
        start = "".join(quoted(prefix))
        documented += [start + name for name in (State if start == "agent." else quoted(names))]
    assert sorted(documented) == sorted(EventKind)


def test_the_documented_states_are_exactly_the_enums():
    first_cells = re.findall(r"^\| (`.*?) \|", (DOCS / "agents.md").read_text(), re.MULTILINE)
    documented = [name for cell in first_cells for name in quoted(cell)]
    assert sorted(documented[: len(State)]) == sorted(State)


def test_an_event_is_named_after_its_state_or_status():
    assert [state_event(state) for state in State] == [f"agent.{state}" for state in State]
    assert [prompt_event(each) for each in PromptStatus] == [f"prompt.{s}" for s in PromptStatus]


def test_a_hook_can_be_set_on_every_event():
    assert all(Hook(on=kind, run="true").matches(kind) for kind in EventKind)


def test_a_kind_from_a_newer_release_is_read_as_text(core):
    Event.insert_many([{"kind": "agent.done"}, {"kind": "agent.future"}]).execute()
    known, unknown = Event.select().order_by(Event.id)
    assert known.kind is EventKind.AGENT_DONE
    assert unknown.kind == "agent.future"


def bare_strings(source):
    """mypy lets a StrEnum be compared with any string, a misspelt one too."""
    typed = re.compile(r"(?i)(session|\bs|row)\.state$|prompt\.(status|origin)$|event\.kind$")
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Compare) and typed.search(ast.unparse(node.left)):
            operands = node.comparators
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(".in_"):
            operands = node.args if typed.search(ast.unparse(node.func.value)) else []
        else:
            continue
        for operand in operands:
            items = getattr(operand, "elts", [operand])
            if any(isinstance(getattr(item, "value", None), str) for item in items):
                yield ast.unparse(node)


@pytest.mark.parametrize("bad", ["session.state == 'idel'", "Prompt.status.in_(['sent'])"])
def test_a_bare_string_is_found(bad):
    assert list(bare_strings(bad)) == [bad]


def test_no_state_status_or_kind_is_compared_with_a_bare_string():
    found = {
        str(path.relative_to(SOURCE)): strings
        for path in SOURCE.rglob("*.py")
        if (strings := list(bare_strings(path.read_text())))
    }
    assert found == {}
