"""The rules of every adapter, on screens captured from the real programs.

A file is screens/ADAPTER/KIND-anything.ansi: the pane's title, then `capture-pane -p -e`.
"""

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
    sight = agent.look(View(place, None, 0, title, lambda: screen))
    if kind == "noinput":
        assert not agent.takes_input(screen)
    elif kind == "draft":
        assert agent.has_draft(screen) or not agent.takes_input(screen)
    else:
        assert sight.state == kind
    if kind == "idle":
        assert (agent.takes_input(screen), agent.has_draft(screen)) == (True, False)
    if kind == "blocked":
        assert sight.question
