"""Input past a limit is refused in one line, however endless, by a program short of memory."""

import resource
import subprocess
import sys

import pytest

from tests.support.mcp_client import PROGRAM, in_process
from tests.support.waiting import until
from tests.support.world import BIN
from thurbox.errors import ThurboxError, TimedOut
from thurbox.ops.prompts import sending
from thurbox.ops.sessions.commands import output_tail, run_in_session, shell_command
from thurbox.ops.sessions.terminal import press_keys
from thurbox.ops.tasks.checking import exec_in_session
from thurbox.store.prompts import Prompt
from thurbox.store.sessions import Session

MIB = 1024 * 1024
ENDLESS = {
    "cli session send it - </dev/zero": "1 MiB",
    "yes | cli task new --prompt -": "1 MiB",
    "yes | cli message send --to it --kind note --body -": "64 KiB",
    "cli session create --batch /dev/zero": "64 MiB",
    "yes '' | head -c 60000000 | (cat; echo oops) | cli session create --batch -": ":60000001:",
    "yes '{}' | head -c 60000000 | cli session create --batch -": "1000 sessions",
    "cli role set /dev/zero": "64 MiB",
    "(echo [; yes '{},') | head -c 60000000 | cli skill set": "a million values",
    "cli containerfile set big /dev/zero": "16 MiB",
    "echo FROM scratch | cli containerfile set big - /dev/zero": "16 MiB",
    "cli session exec it -- yes": "16 MiB",
    "cli session capture it --lines 10001": "limit of 10000",
    "mcp </dev/zero": "32 MiB",
}


def short_of_memory():
    if sys.platform == "linux":  # macOS has no such limit.
        resource.setrlimit(resource.RLIMIT_AS, (400 * MIB, 400 * MIB))


@pytest.mark.thorough
def test_endless_input_is_refused_under_a_cap_on_memory(world, fleet):
    fleet.command("cat", name="it")
    # Each of glibc's arenas, one for a thread, would count as 64 MiB.
    env = {**world.env, "MALLOC_ARENA_MAX": "1"}
    for line, limit in ENDLESS.items():
        script = f'cli() {{ {BIN}/thurbox-cli "$@"; }}; mcp() {{ {PROGRAM}; }}; {line}'
        done = subprocess.run(
            ["sh", "-c", script],
            capture_output=True,
            text=True,
            env=env,
            cwd=fleet.repo,
            preexec_fn=short_of_memory,
        )
        assert done.returncode in (1, 2) and not done.stdout, (line, done.stderr)
        (complaint,) = done.stderr.splitlines()
        assert complaint.startswith("error: ") and limit in complaint, (line, complaint)
    assert (Session.select().count(), Prompt.select().count()) == (1, 0)


async def test_a_tool_refuses_what_is_too_long_and_does_not_quote_it(fleet):
    fleet.command("cat", name="it")
    huge, it = "x" * (MIB + 1), {"session": "it"}
    here = {"repo_path": fleet.repo, "agent": "standin"}
    calls = (
        ("send_prompt", {**it, "text": huge}, "1 MiB"),
        ("send_prompt", {**it, "text": "hi", "key": huge}, "256 characters"),
        ("send_message", {"to": "it", "kind": "note", "body": huge}, "64 KiB"),
        ("send_message", {"to": "it", "kind": huge, "body": "hi"}, "32 bytes"),
        ("schedule_command", {**it, "command_text": huge, "in": "1h"}, "1 MiB"),
        ("schedule_command", {**it, "command_text": "hi", "cron": huge}, "not a cron"),
        ("create_session", {**here, "name": huge}, "64 characters"),
        ("create_session", {**here, "prompt": huge}, "1 MiB"),
        ("create_session", {**here, "role": huge}, "no role"),
        ("new_task", {**here, "title": huge}, "200 characters"),
        ("new_task", {**it, "prompt": huge}, "1 MiB"),
        ("set_roles", {"roles": [{"name": "dev", "description": huge}]}, "64 KiB"),
        ("get_session", {"session": huge}, "no session"),
        ("capture_session_output", {**it, "lines": 10**9}, "limit of 10000"),
    )
    async with in_process(fleet.core) as tools:
        for tool, arguments, limit in calls:
            refusal = await tools.refusal(tool, **arguments)
            assert limit in refusal and len(refusal) < 500, (tool, refusal[:500])
        assert (await tools.capture_session_output(**it, lines=10_000))["lines"] == 10_000
    assert (Session.select().count(), Prompt.select().count()) == (1, 0)


def test_a_command_keeps_its_streams_and_code_and_its_output_is_bounded(anywhere):
    core, session = anywhere.core, anywhere.command("cat")

    def run(script, timeout=None):
        result = exec_in_session(core, session, ["sh", "-c", script], timeout)
        return result["exit_code"], result["stdout"], result["stderr"]

    assert run("printf out; printf 'err\\n\\n' >&2; exit 7") == (7, "out", "err\n\n")
    assert run("kill -9 $$", timeout=1e30) == (137, "", "")
    assert run("sleep 600 >/dev/null 2>&1 &") == (0, "", "")
    with pytest.raises(TimedOut, match="the command did not finish"):
        run("sleep 600", 0.05)
    with pytest.raises(ThurboxError, match="16 MiB"):
        run("yes >&2")
    check = shell_command("head -c 20000000 /dev/zero; echo; echo the cause >&2; exit 3")
    result = run_in_session(core, session, check)
    assert (result.code, output_tail(result, 10)) == (3, "the cause")


def test_a_full_queue_takes_no_more(fleet, monkeypatch):
    monkeypatch.setattr(sending, "MAX_QUEUED", 2)
    session = fleet.wait(fleet.start(prompt="exit 0"), "exited")
    Prompt.delete().execute()
    for text in ("one", "two"):
        fleet.send(session, text, key=text)
    assert fleet.send(session, "two", key="two").status == "queued"
    with pytest.raises(ThurboxError, match="2 prompts queued"):
        fleet.send(session, "three")


def test_keys_and_a_prompts_key_have_their_limits(fleet):
    session = fleet.command("sh", "-c", "stty raw -echo; echo ready; head -c 4096 >~/keys; cat")
    fleet.wait_for_text(session, "ready")
    with pytest.raises(ThurboxError, match="4096 characters"):
        press_keys(fleet.core, session, ["y" * 4096, "y"])
    with pytest.raises(ThurboxError, match="1 to 256"):
        fleet.send(session, "y", key="")
    press_keys(fleet.core, session, ["x" * 4096])
    until(lambda: fleet.site.sh("cat keys", check=False) == "x" * 4096)
