"""The manual's examples work, and what is generated in it is current."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.support import cli_reference
from thurbox.config.agents import AgentsFile
from thurbox.config.hosts import HostsFile
from thurbox.config.project import ProjectFile
from thurbox.config.settings import Settings
from thurbox.config.typed_toml import parse
from thurbox.errors import ConfigError

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def test_the_cli_reference_is_current():
    assert cli_reference.PAGE.read_text() == cli_reference.page()


def test_the_settings_shown_are_the_defaults():
    shown = blocks(ROOT / "docs/configuration.md", "toml")[0]
    assert parse("the manual", shown.encode(), Settings) == Settings()


@pytest.mark.parametrize("example", [block for page in PAGES for block in blocks(page, "toml")])
def test_each_toml_example_is_valid_as_some_file(example):
    mistakes = []
    for shape in (Settings, AgentsFile, HostsFile, ProjectFile):
        try:
            parse(shape.__name__, example.encode(), shape)
        except ConfigError as mistake:
            mistakes.append(mistake)
    assert len(mistakes) < 4, mistakes


def test_every_link_leads_to_a_file():
    links = [(p, link) for p in PAGES for link in re.findall(r"\]\(([^):#]+)[#)]", p.read_text())]
    assert links
    assert [(p.name, link) for p, link in links if not (p.parent / link).exists()] == []


def test_the_orchestration_example_runs(world, local):
    world.configure("agents.toml", 'default = "standin"')
    world.add_standin("standin", "--signals", signals=True)
    script = blocks(ROOT / "docs/orchestration.md", "sh")[0]
    done = subprocess.run(["sh", "-ec", script], cwd=local.repo(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "reply: Now add a test." in done.stdout
