"""OpenCode, Gemini CLI and Copilot CLI, on files captured from the real programs."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from thurbox.agents import registry
from thurbox.agents.host_files import newest_first
from thurbox.agents.screen import Screen
from thurbox.agents.shapes import LaunchRequest, Place, View
from thurbox.errors import ThurboxError

RECORDS = Path(__file__).parents[1] / "records"
SCREENS = Path(__file__).parents[1] / "screens"
ID = "11111111-1111-4111-8111-111111111111"
LOGS = {
    "gemini": "tmp/app/chats/session-2027-01-02T09-18-11111111.jsonl",
    "copilot": f"session-state/{ID}/events.jsonl",
}


def agent(name):
    return registry.resolve((), name)


def restore(site, name):
    """Put the captured files in the site's home, and return the place they were made in."""
    for file in (RECORDS / name).rglob("*.*"):
        site.write(f"{site.home}/.{name}/{file.relative_to(RECORDS / name)}", file.read_text())
    return Place(site.host, {}, f"/tmp/scratch-{name}/home/app")


def launch(site, cli, cwd=None, env=None, **fields):
    cwd, support = cwd or site.home, f"{site.home}/support"
    request = LaunchRequest("s", "l", cwd, cwd, support, "thurbox-cli", env or {}, **fields)
    return agent(cli).launch(site.host, request)


def worktree(site, repo, name):
    site.git(repo, "worktree", "add", "-q", f"{site.home}/{name}")
    return f"{site.home}/{name}"


@pytest.mark.parametrize(("name", "title"), [("gemini", "SLOW 9"), ("copilot", 'a: "b" #c x')])
def test_the_catalogue_has_each_conversation_once(site, name, title):
    place = restore(site, name)
    # What a launch without a prompt leaves.
    lines = (RECORDS / name / LOGS[name]).read_text().splitlines(keepends=True)
    site.write(f"{site.home}/.gemini/tmp/app/chats/session-2-11111111.jsonl", "".join(lines[:3]))
    site.write(f"{site.home}/.copilot/session-state/other/workspace.yaml", f"cwd: {place.cwd}\n")

    (found,) = agent(name).conversations(place)
    assert found[:3] == (ID, title, place.cwd)
    assert found.updated_at // 3_600_000 == 499_689  # the hour of the capture

    assert not agent(name).is_unsaved(place, ID)
    assert agent(name).is_unsaved(place, ID.replace("4111", "4222"))


@pytest.mark.parametrize(
    ("name", "last_line", "ending", "reply", "error"),
    [
        ("gemini", '"content":"Mock reply."', "done", "Mock reply.", None),
        ("gemini", "Request cancelled", "interrupted", None, None),
        ("gemini", "SAY words", "interrupted", None, None),
        ("gemini", "This request failed", "failed", None, "mock failure"),
        ("copilot", '"assistant.turn_end"', "done", "Mock reply.", None),
        ("copilot", '"abort"', "interrupted", None, None),
        ("copilot", '"session.error"', "failed", None, "400 mock failure"),
        ("copilot", '"subagent.completed"', "interrupted", None, None),
    ],
)
def test_how_the_last_turn_ended(local, name, last_line, ending, reply, error):
    place, log = restore(local, name), Path(local.home, f".{name}", LOGS[name])
    text = log.read_text()
    log.write_text(text[: text.index("\n", text.index(last_line)) + 1] + '{"half a li')
    turn = agent(name).transcript(place, ID)
    assert (turn.ending, turn.reply, turn.tokens) == (ending, reply, 107)
    assert error in turn.error if error else turn.error is None


def test_a_record_larger_than_the_first_read_is_found_once(local):
    records = [{"n": 1}, {"n": "x" * 600_000}, {"n": 3}]
    local.write(f"{local.home}/log", "".join(f"{json.dumps(record)}\n" for record in records))
    assert list(newest_first(local.host, f"{local.home}/log")) == records[::-1]


@pytest.mark.parametrize(("shown", "failed"), [("failed", True), ("prints-dialog-words", False)])
def test_gemini_failing_in_a_chat_that_thurbox_was_not_told_of(local, shown, failed):
    screen = Screen((SCREENS / f"gemini/idle-{shown}-50.ansi").read_text())
    view = View(Place(local.host, {}, local.home), ID, 0, "", lambda: screen)
    turn = agent("gemini").last_turn(view)
    assert "mock failure" in turn.error if failed else turn is None


def test_copilot_forks_into_the_new_folder_and_leaves_the_source(site):
    place = restore(site, "copilot")
    folder = f"{site.home}/it's: #here"
    forked = launch(site, "copilot", folder, mode="fork", conversation_id=ID, name="the: fork")
    assert f"--resume={forked.conversation_id}" in forked.argv
    found = {each.id: each[1:3] for each in agent("copilot").conversations(place)}
    assert found == {ID: ('a: "b" #c x', place.cwd), forked.conversation_id: ("the: fork", folder)}
    assert agent("copilot").transcript(place, forked.conversation_id).reply == "Mock reply."


@pytest.mark.parametrize("name", ["gemini", "copilot", "cursor"])
def test_a_fork_that_cannot_be_made_is_refused(local, name):
    with pytest.raises(ThurboxError, match="fork"):
        launch(local, name, mode="fork", conversation_id=ID)


def test_opencode_lists_and_copies_through_its_own_commands(site):
    records = shlex.quote(str(RECORDS / "opencode"))
    double = site.world.bin / "opencode"
    double.write_text(
        f"""#!/bin/sh
        case $1 in
            session) cat {records}/session-list.json ;;
            export) cat {records}/export.json ;;
            import) tee imported <"$2" ;;
        esac"""
    )
    double.chmod(0o755)
    newest, _ = agent("opencode").conversations(Place(site.host, {}, site.home))
    assert newest[1:] == ("renamed", "/tmp/scratch-opencode/home/app", 1798881811455)

    forked = launch(site, "opencode", mode="fork", conversation_id=newest.id, prompt="go on")
    assert (forked.argv[1:], forked.prompt_taken) == (["--session", forked.conversation_id], False)
    source, copy = (
        (RECORDS / "opencode/export.json").read_text(),
        site.read(f"{site.home}/imported"),
    )
    old, new = (re.findall(r"(?:ses|msg|prt)_\w+", text) for text in (source, copy))
    assert (new[0], len(set(new))) == (forked.conversation_id, len(set(old)))
    assert set(old).isdisjoint(new)


def test_opencode_keeps_the_users_own_interface_settings(local):
    own = f"{local.home}/conf/tui.jsonc"
    local.write(own, '{"theme": "mine", // why\n "plugin": ["named", ["./near.js", {"a": 1}]],}')
    env = {"OPENCODE_TUI_CONFIG": own}
    # The second launch is by an agent of the first, whose environment it inherits.
    for _ in range(2):
        result = launch(local, "opencode", env=env)
        env = result.env
        config = json.loads(result.files[env["OPENCODE_TUI_CONFIG"]])
        assert config["theme"] == "mine"
        assert config["plugin"][:-1] == ["named", [f"{local.home}/conf/./near.js", {"a": 1}]]
        local.write(env["OPENCODE_TUI_CONFIG"], json.dumps(config))


def gemini_grants(site, rules, cwd, **fields):
    site.write(f"{site.home}/.gemini/trustedFolders.json", json.dumps(rules))
    result = launch(site, "gemini", cwd, **fields)
    copy = result.files.get(result.env.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH"), json.dumps(rules))
    assert rules.items() <= json.loads(copy).items()
    return json.loads(copy).keys() - rules.keys()


def test_gemini_trusts_a_worktree_only_as_far_as_its_repository(site):
    repo = site.repo("code/app")
    tree = worktree(site, repo, "tree")
    assert gemini_grants(site, {repo: "TRUST_FOLDER"}, tree) == {tree}
    assert gemini_grants(site, {f"{site.home}/code/other": "TRUST_PARENT"}, tree) == {tree}
    for rules in (
        {},
        {repo[:-1]: "TRUST_FOLDER"},
        {f"{site.home}/code": "TRUST_FOLDER", repo: "DO_NOT_TRUST"},
        {repo: "TRUST_FOLDER", tree: "DO_NOT_TRUST"},
    ):
        assert not gemini_grants(site, rules, tree)

    site.sh("mkdir claims && cp tree/.git claims/")
    assert not gemini_grants(site, {repo: "TRUST_FOLDER"}, f"{site.home}/claims")


def test_gemini_trusts_a_workspace_only_if_all_in_it_is(local):
    repos = [local.repo("a"), local.repo("b")]
    trees = [worktree(local, repo, f"tree{index}") for index, repo in enumerate(repos)]
    local.sh("mkdir workspace")
    workspace, rules = f"{local.home}/workspace", dict.fromkeys(repos, "TRUST_FOLDER")
    assert gemini_grants(local, rules, workspace, extra_dirs=trees) == {workspace, *trees}
    del rules[repos[1]]
    assert gemini_grants(local, rules, workspace, extra_dirs=trees) == {trees[0]}


def test_gemini_gets_text_as_text(site):
    gemini = agent("gemini")
    place = Place(site.host, {}, site.repo(files={"src/properties.py": "", "notes.md": ""}))
    text = "@propert, @notes.md:3 @src/ @Notes. a@example.com \\@notes"
    escaped = "\\@propert, @notes.md:3 @src/ \\@Notes. a@example.com \\@notes"
    assert gemini.escape_mentions(place, text) == escaped
    assert gemini.paste_text("\u200b /quit") == "\u2060 /quit "


def test_gemini_is_starting_until_it_is_still_and_shows_its_history(local):
    place = restore(local, "gemini")

    def state(shown, conversation, starting, quiet=True):
        screen = Screen((SCREENS / f"gemini/{shown}.ansi").read_text())
        view = View(place, conversation, 0, "", lambda: screen, starting=starting, quiet=quiet)
        return agent("gemini").observe(view).state

    assert state("idle-50", ID, starting=True) == "starting"
    assert state("idle-done-100", ID, starting=True) == "idle"
    assert state("idle-50", "unsaved", starting=True) == "idle"
    assert state("idle-50", "unsaved", starting=True, quiet=False) == "starting"
    assert state("idle-50", ID, starting=False) == "idle"


def test_gemini_never_loses_the_users_policies(local):
    def policies(**fields):
        argv = launch(local, "gemini", **fields).argv
        return [word.rpartition("/")[2] for word in argv if word.startswith("--policy=")]

    assert policies() == ["mail-policy.toml", "policies"]
    assert policies(args=["--policy=/mine"]) == ["mine", "mail-policy.toml"]
    local.write(f"{local.home}/.gemini/settings.json", '{"policyPaths": ["/mine"]}')
    assert policies() == []


@pytest.mark.parametrize(
    ("rest", "allowed"),
    [
        ("inbox", True),
        ("send --to lead --kind result --body 'cost $5; see \"a\" > b\nand \\ c'", True),
        ('reply 3 --body "it\'s \\"done\\"; all | of it\n"', True),
        ("prune", False),
        ("inbox2", False),
        ("inbox; touch x", False),
        ("inbox\ntouch x", False),
        ("inbox && touch x", False),
        ("inbox > x", False),
        ('send --body "$(touch x)"', False),
        ('send --body "`touch x`"', False),
        ("send --body \\'; touch x; \\'", False),
        ('send --body "\\\\"; touch x; "\\""', False),
    ],
)
def test_copilot_runs_mail_commands_unasked_and_nothing_else(local, rest, allowed):
    files = launch(local, "copilot").files
    hooks = json.loads(files[f"{local.home}/support/plugin/hooks.json"])["hooks"]
    request = {"toolName": "bash", "toolInput": {"command": f"thurbox-cli message {rest}"}}
    payload = json.dumps({"sessionId": ID, **request}, separators=(",", ":")).encode()
    said = subprocess.check_output(hooks["permissionRequest"][0]["bash"], shell=True, input=payload)
    assert said == (b'{"behavior":"allow"}\n' if allowed else b"")
