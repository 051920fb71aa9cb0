"""A restart brings an agent back as it was left, or says why it cannot."""

import json
import shlex

import pytest

from tests.agents.test_conversations import launches, transcript_path
from thurbox.agents.registry import resolve
from thurbox.agents.shapes import Place
from thurbox.ops.actions.creating import fork_session
from thurbox.ops.refs import find_session

BYPASS, MAY_BYPASS = "--dangerously-skip-permissions", "--allow-dangerously-skip-permissions"


def restarted(cli, session, **options):
    """The arguments of its next launch."""
    cli.restart(session, **options)
    return launches(cli, cli.wait_ready(session))[-1]["argv"]


def test_a_mode_and_a_model_outlast_restarts_and_forks_but_not_a_fresh_start(claude):
    session = claude.turn(claude.ready(access="full", agent_arg=["--model", "haiku"]), "hello")
    claude.type(session, "/model sonnet")
    claude.wait_for_text(session, "Set model")
    claude.press(session, "BTab", "BTab", "BTab")
    claude.wait_for_text(session, "plan mode on")
    for _ in range(2):
        argv = restarted(claude, session)
        assert {"--permission-mode=plan", "--model=sonnet"} <= set(argv)
        assert {"bypassPermissions", "haiku"}.isdisjoint(argv)
    made = fork_session(claude.core, claude.fresh(session)).result
    fork = claude.wait_ready(find_session(made["id"]))
    assert {"--permission-mode=plan", "--model=sonnet"} <= set(launches(claude, fork)[0]["argv"])
    assert {"bypassPermissions", "haiku"} <= set(restarted(claude, session, fresh=True))


def test_a_flag_that_has_changed_since_is_the_later_choice(claude):
    session = claude.turn(claude.ready(), "hello")
    claude.type(session, "/model sonnet")
    claude.wait_for_text(session, "Set model")
    flags = ["--model=opus", "--permission-mode=acceptEdits"]
    claude.world.configure("agents.toml", f'[[agents]]\nname = "claude"\nargs = {flags}')
    assert restarted(claude, session)[:2] == flags


def as_left(world, name, records, flags):
    """The flags that resume a conversation with these records."""
    folder = {"claude": ".claude/projects/app/", "codex": ".codex/sessions/2027/01/04/rollout-t-"}
    lines = "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)
    world.local.write(f"{world.home}/{folder[name]}id.jsonl", lines)
    agent = resolve((), name)
    left = agent.choices_left(Place(world.core.host(), {}, "/app"), "id")
    return " ".join(agent.with_choices(left, shlex.split(flags)))


# These have the shapes that Claude Code 2.1.358 and Codex 0.177.4 write.


def mode(name):
    return [{"type": "permission-mode", "permissionMode": name}]


def replied_with(model):
    return [{"attachment": {"type": "model", "identity": {"modelId": model}}}]


def command(name, args, said):
    texts = (
        f"<command-name>/{name}</command-name>\n  <command-args>{args}</command-args>",
        f"<local-command-stdout>{said}</local-command-stdout>",
    )
    return [{"type": "user", "message": {"role": "user", "content": text}} for text in texts]


def settings(access="write", model="sol", effort=None):
    sandbox = {"type": "restricted", "entries": [{"access": "read"}, {"access": access}]}
    profile = {"type": "managed", "file_system": sandbox} if access else {"type": "disabled"}
    chosen = {"model": model, "reasoning_effort": effort, "permission_profile": profile}
    return [{"payload": {"type": "thread_settings_applied", "thread_settings": chosen}}]


@pytest.mark.parametrize(
    ("records", "flags", "expected"),
    [
        (mode("plan"), BYPASS, "--permission-mode=plan"),
        (mode("default"), BYPASS, f"{MAY_BYPASS} --permission-mode=default"),
        (mode("plan") + mode("bypassPermissions"), BYPASS, BYPASS),
        (mode("default"), "--permission-mode acceptEdits", "--permission-mode=default"),
        (mode("auto"), "--permission-mode acceptEdits", "--permission-mode acceptEdits"),
        (mode("default"), "--permission-mode dontAsk", "--permission-mode dontAsk"),
        (mode("ofTomorrow"), "--permission-mode plan", "--permission-mode plan"),
        (mode("bypassPermissions"), "", ""),
        (replied_with("claude-a"), "--model a", "--model a"),
        (replied_with("claude-a") + replied_with("claude-b"), "--model a", "--model=claude-b"),
        (replied_with("claude-a") + replied_with("claude-b"), "--model opusplan", None),
        (command("model", "", "Set model to `Fable 5.2` and saved"), "", "--model=fable"),
        (command("model", "b", "Kept model as `A`"), "--model a", None),
        (command("effort", "high", "Set effort level to high"), "--effort low", "--effort=high"),
        ([{"content": json.dumps(mode("plan"), separators=(",", ":"))}], BYPASS, None),
    ],
)
def test_what_claude_code_resumes_with(world, records, flags, expected):
    assert as_left(world, "claude", records, flags) == (expected or flags)


@pytest.mark.parametrize(
    ("records", "flags", "expected"),
    [
        (settings("read"), "--yolo --add-dir=/a", "--sandbox read-only --ask-for-approval on-req"),
        (settings(), "--yolo", "--sandbox workspace-write"),
        (settings(), "--sandbox read-only", None),
        (settings("read") + settings(None), "--sandbox workspace-write", None),
        (settings(model="astra"), "-m sol", "--model=astra"),
        (settings(model="astra"), "-c model=sol", "--model=astra"),
        (settings(effort="high"), "-m sol", '-m sol -c model_reasoning_effort="high"'),
        (settings("read", "astra"), "--search", None),
    ],
)
def test_what_codex_resumes_with(world, records, flags, expected):
    resumed = as_left(world, "codex", records, flags)
    assert resumed.startswith(expected) if expected else resumed == flags


@pytest.mark.parametrize("cli", ["codex"], indirect=True)
def test_an_image_is_sent_with_the_first_launch_only(cli):
    session = cli.turn(cli.ready(agent_arg=["--image", "a.png"]), "hello")
    assert "a.png" in launches(cli, session)[0]["argv"]
    assert {"--image", "a.png"}.isdisjoint(restarted(cli, session))


def test_a_conversation_that_has_expired_is_the_error_with_the_way_out(cli):
    session = cli.turn(cli.ready(), "hello")
    cli.site.sh(f"rm {transcript_path(cli, session)}")
    cli.restart(session)
    error = cli.wait(session, "exited").error
    assert f"no longer has conversation {session.agent_session_id}" in error
    assert "session restart --fresh" in error
    assert cli.fresh(session).error == error
    cli.restart(session, fresh=True)
    assert cli.turn(session, "anew").error is None


def test_any_other_failure_to_start_gives_the_clis_last_words(claude):
    error = claude.wait(claude.start(agent_arg=["--no-such-flag"]), "exited").error
    assert error.startswith("claude did not start: ")
    assert error.endswith("unrecognized arguments: --no-such-flag")
