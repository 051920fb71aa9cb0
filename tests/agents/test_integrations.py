"""`integrations install` and `uninstall`, and the edits of JSON that they rest on."""

import json
import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from thurbox.agents import json_text, registry
from thurbox.agents.hook import HOOK_SCRIPT, Edge
from thurbox.agents.shapes import Place
from thurbox.errors import ThurboxError
from thurbox.ops.setup.integrations import set_integration

OWN = {"command": "./audit.sh --url=https://example.com/a,]"}
OWN_HOOKS = {"version": 1, "hooks": {"stop": [OWN], "afterFileEdit": [OWN], "sessionStart": []}}
LAYOUTS = {
    "indented": json.dumps(OWN_HOOKS, indent=2) + "\n",
    "one line": json.dumps(OWN_HOOKS, separators=(",", ":")),
    "from Windows": "\ufeff" + json.dumps(OWN_HOOKS, indent="\t").replace("\n", "\r\n"),
    "commented": f'// mine\n{{"hooks": {{ // all\n "stop": [ /* one */ {json.dumps(OWN)},\n],}}}}',
    "no hooks": '{ "version": 1 }',
    "empty hooks": '{"version": 1, "hooks": {\n}}',
}


def install(core, name, host="local"):
    return [row["status"] for row in set_integration(core, name, True, host)]


def uninstall(core, name, host="local"):
    return [row["status"] for row in set_integration(core, name, False, host)]


def tree(site):
    """Every folder, link and file of the agents, with its mode and checksum."""
    script = """find . -path ./.local -prune -o -path ./.config -prune -o -print | sort |
        while read -r name; do
            ls -ld "$name" | cut -c1-10; echo "$name"; if [ -f "$name" ]; then cksum "$name"; fi
        done"""
    return site.sh(script)


@pytest.fixture
def hooks_file(world):
    (world.home / ".cursor").mkdir()
    return world.home / ".cursor/hooks.json"


@pytest.mark.parametrize("name", ["gemini", "cursor"])
def test_installing_twice_and_uninstalling_leaves_no_trace(core, site, name):
    before = tree(site)
    assert install(core, name, site.name) == ["installed"]
    once = tree(site)
    assert registry.resolve((), name).is_integrated(Place(site.host, {}, site.home))
    assert (install(core, name, site.name), tree(site)) == (["already installed"], once)
    assert (uninstall(core, name, site.name), tree(site)) == (["uninstalled"], before)
    assert (uninstall(core, name, site.name), tree(site)) == (["not installed"], before)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_users_hooks_and_their_layout_survive(core, hooks_file, layout):
    original = LAYOUTS[layout]
    hooks_file.write_bytes(original.encode())
    install(core, "cursor")
    once = hooks_file.read_bytes()
    install(core, "cursor")
    assert hooks_file.read_bytes() == once

    own, merged = json_text.loads(original).get("hooks", {}), json_text.loads(once.decode())
    for event in ("sessionStart", "beforeSubmitPrompt", "stop"):
        assert "THURBOX_HOOK" in merged["hooks"][event].pop(0)["command"]
    assert {event: left for event, left in merged["hooks"].items() if left or event in own} == own

    uninstall(core, "cursor")
    assert hooks_file.read_bytes() == original.encode()


def test_what_the_user_adds_after_installing_stays(core, hooks_file):
    install(core, "cursor")
    edited = json.loads(hooks_file.read_text())
    edited["hooks"]["stop"].insert(0, OWN)
    hooks_file.write_text(json.dumps(edited, indent=4))
    uninstall(core, "cursor")
    expected = {"hooks": {"stop": [OWN]}, "version": 1}
    assert hooks_file.read_text() == json.dumps(expected, indent=4)


def test_a_link_into_dotfiles_and_its_mode_survive(core, world, hooks_file):
    real = world.home / "dotfiles.json"
    real.write_text(LAYOUTS["indented"])
    real.chmod(0o664)
    hooks_file.symlink_to(real)
    before = tree(world.local)
    install(core, "cursor")
    assert hooks_file.is_symlink()
    assert "THURBOX_HOOK" in real.read_text()
    uninstall(core, "cursor")
    assert tree(world.local) == before


@pytest.mark.parametrize("damaged", ['{"hooks": {', "[]", '{"hooks": {"stop": "x"}}'])
def test_a_damaged_file_is_named_and_left_alone(core, hooks_file, damaged):
    hooks_file.write_text(damaged)
    with pytest.raises(ThurboxError, match=r"hooks\.json.*mend"):
        install(core, "cursor")
    assert hooks_file.read_text() == damaged


def test_another_extension_of_the_same_name_is_left_alone(core, world):
    world.local.write(world.home / ".gemini/extensions/thurbox/gemini-extension.json", "{}")
    before = tree(world.local)
    with pytest.raises(ThurboxError, match="another extension"):
        install(core, "gemini")
    uninstall(core, "gemini")
    assert tree(world.local) == before


def test_gemini_gets_its_hooks_with_no_step_of_the_users(world):
    (world.bin / "gemini").write_text("#!/bin/sh\nexec cat\n")
    (world.bin / "gemini").chmod(0o755)
    before = {row["name"]: row["needs_integration"] for row in world.cli("agent", "list", "--all")}
    assert (before["gemini"], before["cursor"]) == (False, True)
    world.cli("session", "create", "--agent", "gemini")
    assert install(world.core, "gemini") == ["already installed"]
    assert uninstall(world.core, "gemini") == ["uninstalled"]


def test_all_means_the_clis_that_are_there_and_need_it(world):
    (world.bin / "gemini").symlink_to("/bin/sh")
    moved = {"GEMINI_CLI_HOME": str(world.home / "work")}
    rows = {row["name"]: row for row in world.cli("integrations", "install", "all", env=moved)}
    assert rows["gemini"]["path"].startswith(f"{world.home}/work/.gemini/")
    statuses = [rows[name]["status"] for name in ("gemini", "cursor", "copilot")]
    assert statuses == ["installed", "not on PATH", "not needed"]
    world.cli("integrations", "uninstall", "all", env=moved)
    assert not (world.home / "work").exists()
    assert "gemini" in world.refusal("integrations", "install", "gemeni")


def test_cursors_one_stop_hook_tells_the_endings_apart_and_is_silent_elsewhere(core, world):
    install(core, "cursor")
    hooks = json.loads((world.home / ".cursor/hooks.json").read_text())["hooks"]
    script, journal = world.root / "hook.sh", world.root / "journal"
    script.write_bytes(HOOK_SCRIPT)
    inside = {"THURBOX_HOOK": str(script), "THURBOX_JOURNAL": str(journal)}
    for status, env in [
        ("error", inside),
        ("aborted", inside),
        ("completed", inside),
        ("error", {}),
    ]:
        payload = json.dumps({"conversation_id": "c1", "status": status}).encode()
        command, env = hooks["stop"][0]["command"], {**world.env, **env}
        assert subprocess.check_output(command, shell=True, input=payload, env=env) == b""
    lines = [line.split()[-3:] for line in journal.read_text().splitlines() if line]
    read_hook = registry.resolve((), "cursor").read_hook
    reports = [(read_hook(Edge(edge), status)[0], chat) for edge, chat, status in lines]
    assert reports == [("failed", "c1"), ("interrupted", "c1"), ("done", "c1")]


values = st.recursive(
    st.none() | st.integers() | st.text('a"\\/*,]}', max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab", max_size=2), inner),
    max_leaves=6,
)


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(values, max_size=3), values, st.sampled_from([None, 0, 2, "\t"]))
def test_an_insertion_adds_one_value_and_is_undone_exactly(items, value, indent):
    text = json.dumps({"before": items, "list": items}, indent=indent)
    edited = json_text.insert(text, ["list"], value)
    assert json.loads(edited) == {"before": items, "list": [value, *items]}
    assert json_text.remove(edited, ["list", 0]) == text
    last_gone = json_text.remove(edited, ["list", len(items)])
    assert json.loads(last_gone)["list"] == [value, *items][:-1]
