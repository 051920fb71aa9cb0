"""The manual's examples work, and what is generated in it is current."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import click
import pytest

from tests.support import cli_reference, doubles
from tests.support.site import hidden_site
from tests.support.world import BIN
from thurbox.cli.main import cli
from thurbox.config.agents import AgentsFile
from thurbox.config.hosts import HostsFile
from thurbox.config.project import ProjectFile
from thurbox.config.settings import Settings
from thurbox.config.typed_toml import parse
from thurbox.errors import ConfigError
from thurbox.mcp.main import main as mcp_main
from thurbox.ops.sessions.request import parse_batch

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# What a page takes for granted.
GIVEN = {
    "catching-up.md": """
        thurbox-cli project create shop --repo .
        thurbox-cli session create --name api""",
    "merge-queue.md": """
        for name in api web docs cache; do
            thurbox-cli session create --name $name --worktree --text >~/made
            echo 1 >"$(sed -n 's/^cwd *//p' ~/made)/$name.txt"
            thurbox-cli session wait $name
        done
        printf '#!/bin/sh\\ntest ! -e cache.txt || sleep 600' >~/check
        echo 'check = "sh ~/check"' >.thurbox.toml && thurbox-cli project trust .""",
    "orchestration.md": """
        for name in api web docs; do
            thurbox-cli session create --name $name --prompt Begin.
        done""",
    "pull-requests.md": """
        worktree=$(thurbox-cli session create --name api --worktree --text | sed -n 's/^cwd *//p')
        echo 'value = 1' >>"$worktree/app.py" """,
    "review.md": """
        worktree=$(thurbox-cli session create --name api --worktree --text | sed -n 's/^cwd *//p')
        thurbox-cli session send api Begin. --wait && echo 'value = 1' >>"$worktree/app.py"
        thurbox-cli session send api Finish. --wait""",
}
# These need a box, a network or a terminal, or never end. Other tests do what they do.
NEEDS_MORE = (
    r"^(make|pipx|uv|ssh|docker|thurbox)( |$)|--container|--vm|vm-image download"
    r"|--cluster|host check work"
    r"|^thurbox-mcp(?!.*--print-config)"
)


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


def test_every_link_leads_to_a_file_and_its_heading():
    def exists(file, anchor):
        if not (anchor and file.exists()):
            return file.exists()
        headings = re.findall(r"^#+ (.*)", file.read_text().lower(), re.MULTILINE)
        return anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]

    link = re.compile(r"\]\(([^):#]*)#?([^):]*)\)")
    pages = [*PAGES, ROOT / "CHANGELOG.md"]
    links = [(page, *found) for page in pages for found in link.findall(page.read_text())]
    assert links
    broken = [
        (page.name, file, anchor)
        for page, file, anchor in links
        if not exists(page.parent / (file or page.name), anchor)
    ]
    assert broken == []


def test_a_page_takes_ten_minutes_at_most():
    def words(page):
        written = re.split(r"<!-- Generated|^## Every key", page.read_text(), flags=re.MULTILINE)[0]
        return len(re.findall(r"\S*\w\S*", written))

    assert {page.name: words(page) for page in PAGES if words(page) > 2000} == {}


def test_each_json_example_is_a_batch_or_a_clients_entry():
    examples = [block for page in PAGES for block in blocks(page, "json")]
    entries = [json.loads(block) for block in examples if "mcpServers" in block]
    for (entry,) in (each["mcpServers"].values() for each in entries):
        assert (BIN / entry["command"]).exists()
        mcp_main.make_context("thurbox-mcp", entry["args"])
    assert all(parse_batch("docs", b.encode()) for b in examples if "mcpServers" not in b)


def test_no_example_is_of_a_kind_that_goes_untried():
    kinds = {k for page in PAGES for k in re.findall(r"^ *```(\w+)", page.read_text(), re.M)}
    # The one in Python is the recipe for a new CLI, which tests/agents/test_new_cli.py follows.
    # tests/boxes/test_kubernetes.py gives those in YAML to a cluster.
    assert kinds <= {"sh", "toml", "json", "gitignore", "text", "python", "yaml"}


def test_every_verb_and_option_that_is_named_in_passing_exists():
    """In the manual, in the lead's skill, and in the advice of error messages."""
    context = click.Context(cli, info_name="thurbox-cli")
    known = {
        each.command_path.removeprefix("thurbox-cli "): {
            flag for option in verb.get_params(each) for flag in option.opts
        }
        for verb, each in cli_reference.verbs(cli, context)
    }
    groups = "|".join({verb.split()[0] for verb in known if " " in verb})
    mention = re.compile(rf"(?:`|thurbox-cli )((?:{groups}) [a-z][a-z-]*)([^`\n]*)")
    sources = [*PAGES, *ROOT.glob("thurbox/**/*.md"), *ROOT.glob("thurbox/**/*.py")]
    mentions = [(p.name, *found) for p in sources for found in mention.findall(p.read_text())]
    assert len(mentions) > 100
    wrong = [
        (source, verb, rest)
        for source, verb, rest in mentions
        if verb not in known
        or {*re.findall(r" (--[a-z-]+)", re.split(" -- |[#;|]", rest)[0])} - known[verb]
    ]
    assert wrong == []


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "sh")], ids=lambda page: page.name)
@pytest.mark.thorough
def test_a_pages_shell_examples_run_in_order(world, local, page, request):
    doubles.install(world, "claude")
    repo = local.repo("code/app", files={"app.py": "pass\n" * 20})
    if page.name == "hosts.md":
        hidden_site(world, "devbox").repo("src/app")
    if page.name in ("pull-requests.md", "recipes.md"):
        github = request.getfixturevalue("github")
        local.sh(f"git remote add origin {github.create()}; git push -qu origin main", repo)
    if page.name in ("recipes.md", "tasks.md"):
        doubles.install(world, "codex")
    if page.name == "recipes.md":
        for title in ("Total is wrong", "Show the tax"):
            github.report(title, association="MEMBER")
    script = [GIVEN.get(page.name, "")]
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        if re.search(NEEDS_MORE, line):
            check_spelling(*shlex.split(line, comments=True))
        else:
            script.append(re.sub(r"--to \d+", "--to 1", line))
    done = subprocess.run(
        ["sh", "-exc", "\n".join(script)], cwd=repo, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def check_spelling(program, *args):
    if program == "make":
        assert f"\n{args[0]}:" in (ROOT / "Makefile").read_text()
    elif program == "thurbox-mcp":
        mcp_main.make_context(program, list(args))
    elif program == "thurbox-cli":
        context = click.Context(cli)
        group = cli.get_command(context, args[0])
        group.get_command(context, args[1]).make_context(program, list(args[2:]))
