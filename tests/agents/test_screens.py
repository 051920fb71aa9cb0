"""The rules of every adapter, on screens captured from the real programs.

A file is screens/ADAPTER/KIND-anything.ansi: the pane's title, then `capture-pane -p -e`.
"""

import signal
from pathlib import Path

import pytest

from thurbox.agents.registry import resolve
from thurbox.agents.screen import Screen
from thurbox.agents.shapes import Place, View
from thurbox.config.paths import Paths
from thurbox.hosts.local import LocalHost

FILES = sorted((Path(__file__).parents[1] / "screens").glob("*/*.ansi"))


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_a_captured_screen_is_read_right(file, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    title, _, styled = file.read_text().partition("\n")
    agent, screen, kind = resolve((), file.parent.name), Screen(styled), file.stem.split("-")[0]
    place = Place(LocalHost(Paths(tmp_path, tmp_path, "unused")), {}, str(tmp_path))
    seen = agent.observe(View(place, None, 0, title, lambda: screen))
    if kind == "noinput":
        assert not agent.takes_input(screen)
    elif kind == "draft":
        assert agent.has_draft(screen) or not agent.takes_input(screen)
    else:
        assert seen.state == kind
    if kind == "idle":
        assert (agent.takes_input(screen), agent.has_draft(screen)) == (True, False)
    if kind == "blocked":
        assert seen.question


@pytest.mark.parametrize("name", sorted({file.parent.name for file in FILES}))
def test_no_screen_makes_a_rule_slow(name):
    """A row that a rule can match in two ways would double its cost with each repeat."""
    agent, endings = resolve((), name), {}
    for file in (file for file in FILES if file.parent.name == name):
        rows = Screen(file.read_text()).text.split("\n")
        for end in range(max(len(rows) - 8, 1), len(rows)):
            endings[rows[end - 1], rows[end]] = rows[:end]
    previous = signal.signal(signal.SIGVTALRM, lambda *_: pytest.fail(f"stuck on:\n{text}"))
    try:
        for (_, row), above in endings.items():
            text = "\n".join([*above, *[row] * 40, *"x" * 25])
            signal.setitimer(signal.ITIMER_VIRTUAL, 2)  # CPU time; a hundred times enough
            for rule in agent.rules:
                agent.match(rule, text)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
