"""Every action can be found, and whatever an operator does by script has one."""

import tomllib

import click
import pytest

from tests.support.cli_reference import verbs
from tests.support.operator import dashboard
from thurbox.cli.main import cli
from thurbox.config.keys import ACTIONS, Action
from thurbox.ops import policy
from thurbox.ops.actions import framework
from thurbox.ops.prompts.mail import read_inbox, send_message
from thurbox.ops.setup.config_templates import TEMPLATES, file_to_edit
from thurbox.tui.dialogs.typing import ranked
from thurbox.tui.look.advice import SAME_JOB

FOR_SCRIPTS = {"session signal", "session wait", "watch", "completion", "version", "message prune"}
# These take files and URLs, which a shell is the place for. The new-session form offers them.
FOR_SCRIPTS |= {"containerfile", "vm-image"}
FOR_SCRIPTS |= {"host accept"}  # Seldom needed, and it should take some typing.


def test_every_verb_has_an_action_or_is_only_for_scripts():
    found = verbs(cli, click.Context(cli, info_name=""))
    names = {context.command_path.strip() for _, context in found}
    covered = {job for job in SAME_JOB if "--" not in job} | FOR_SCRIPTS
    assert {name for name in names if covered.isdisjoint([name, name.split()[0]])} == set()
    assert covered <= names | {name.split()[0] for name in names}
    assert set(SAME_JOB.values()) <= ACTIONS.keys()


async def test_every_action_is_in_the_help_and_first_in_the_palette_under_its_name(fleet):
    async with dashboard(fleet.core, (110, len(ACTIONS) + 60)) as you:
        await you.press("?")
        await you.sees(*(action.description for action in ACTIONS.values()), *ACTIONS)
        await you.press("escape", "ctrl+p")
        options = [row.value.option for row in you.dialog.rows.rows]
    for action in ACTIONS.keys() - {"palette", "leave"}:
        assert ranked(options, action.replace("_", " "))[0].value == action
    for words, action in {"pull request": "approve", "kill": "stop", "dark": "theme"}.items():
        assert ranked(options, words)[0].value == action


async def test_a_new_session_verb_needs_no_command_of_its_own(fleet, monkeypatch):
    fleet.start("sleepy")
    poked = []
    monkeypatch.setattr(framework, "_declared", {**framework.all_actions()})
    monkeypatch.setitem(policy.TABLE, "session poke", (policy.DISRUPTING,))
    monkeypatch.setitem(ACTIONS, "poke", Action("poke", "Session", ("Z",), "poke", "Poke it"))

    @framework.action("session poke")
    def poke(core, session):
        poked.append(session.name)

    async with dashboard(fleet.core) as you:
        await you.sees("sleepy")
        await you.press("Z")
        await you.sees("Poke: done for sleepy.")
    assert poked == ["sleepy"]


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_new_configuration_file_changes_nothing_until_its_examples_are_used(core, name):
    path = core.config.folder / name
    path.unlink(missing_ok=True)
    assert file_to_edit(core, name) == str(path)
    assert not any(tomllib.loads(path.read_text()).values())
    path.write_text(TEMPLATES[name])
    file_to_edit(core, name)
    assert (core.config.reload(), path.read_text()) == ([], TEMPLATES[name])


async def test_the_set_up_is_checked_from_the_palette(fleet):
    async with dashboard(fleet.core) as you:
        await you.command("check host")
        await you.sees("There is no other host")
        fleet.world.configure("hosts.toml", '[[hosts]]\nname = "near"\nexec = ["env"]')
        await you.command("check host")
        await you.press("enter")
        await you.sees("near is ready", "agent: standin")
        await you.press("escape")
        await you.stops_seeing("near is ready")
        await you.command("doctor")
        await you.sees("This installation", "GiB free")
        await you.press("escape")
        await you.command("trial")
        await you.sees("Every step works on local")
        await you.press("escape")
        await you.command("installed")
        await you.sees("not installed", "the default")
        await you.press("escape")
        await you.command("hooks")
        await you.press("enter")
        await you.sees("not on PATH")


async def test_mail_is_written_and_answered(fleet):
    lead, worker = fleet.start("lead", "worker")
    send_message(fleet.core, lead, "question", "Which table?", sender="worker", wake=False)
    async with dashboard(fleet.core) as you:
        await you.select("lead")
        await you.press("m", "r", "enter")
        await you.sees("Reply to worker, as lead", "The message is empty")
        await you.press(*"orders", "enter")
        await you.stops_seeing("Reply to worker")
        await you.sees("lead → worker")
        await you.press("n", *"hurry", "enter")
        await you.stops_seeing("Mail to lead")
        await you.sees("you → lead")
    bodies = [[message.body for message in read_inbox(fleet.core, to)] for to in (lead, worker)]
    assert bodies == [["Which table?", "hurry"], ["orders"]]


async def test_merged_sessions_are_cleared_away_and_a_scripts_approval_is_taken_back(fleet):
    world = fleet.world
    for name in ("landed", "open"):
        world.local.commit(fleet.start(name, worktree_branch=name).cwd, {name: "work"})
    world.cli("review", "approve", "landed", "--merge")
    async with dashboard(fleet.core) as you:
        await you.command("clean up")
        await you.sees("Delete landed?")
        await you.press("y")
        await you.sees("Deleted landed")
        assert you.listed == ["open"]
        await you.press("u")
        await you.sees("Restored landed")
        await you.command("take back")
        await you.sees("Undid the")
    assert not (world.home / "app/landed").exists()


async def test_a_check_is_looped_until_it_passes(fleet):
    check = "test -e tried || { touch tried; false; }"
    fleet.world.local.commit(fleet.repo, {".thurbox.toml": f'check = "{check}"'})
    fleet.world.cli("project", "trust", fleet.repo)
    session = fleet.start("one")
    async with dashboard(fleet.core) as you:
        await you.command("loop")
        await you.press("y")
        await you.until(lambda: fleet.turns(session))
        fleet.signal("one", "working", "done")
        await you.sees("The check passes, after 1 round.")


def test_no_two_actions_have_the_same_key():
    keys = [key for action in ACTIONS.values() for key in action.keys]
    assert {key for key in keys if keys.count(key) > 1} == set()
