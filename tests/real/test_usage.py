"""Tokens, quota and usage limits, as the real CLIs record them."""

import json
import os
import subprocess

import pytest

from tests.real.conftest import only
from tests.real.rig import INSTALLED
from tests.support.fleet import ticking
from tests.support.spending import tokens
from tests.support.waiting import until
from thurbox.ops.actions.creating import fork_session
from thurbox.ops.actions.usage import get_quota, get_usage
from thurbox.ops.refs import find_session
from thurbox.ops.state.usage.limits import GO_ON
from thurbox.store.prompts import Prompt
from thurbox.store.tasks import Schedule

TO_A_SUBAGENT = {
    "claude": "AGENT METERED job",
    "codex": 'CALL multi_agent_v1.spawn_agent {"message": "METERED job"}',
}


def served(rig):
    records = list(map(json.loads, rig.log.with_suffix(".served").read_text().splitlines()))
    kinds = ("input", "output", "cache_read", "cache_write")
    return tuple(sum(record.get(kind, 0) for record in records) for kind in kinds)


def counted(rig):
    rows, notes = get_usage(rig.core)
    assert not any("skipped" in note or "not counted" in note for note in notes)
    return tuple(map(sum, zip(*map(tokens, rows), strict=True)))


def agree(rig):
    """Wait until the totals are what the model has served, and return them."""
    until(lambda: counted(rig) == served(rig), explain=lambda: f"{counted(rig)} {served(rig)}")
    return served(rig)


def by_ccusage(rig):
    argv = [INSTALLED / "ccusage/node_modules/.bin/ccusage", "daily", "--json", "--offline"]
    totals = json.loads(subprocess.check_output(argv, env=rig.world.env))["totals"]
    kinds = ("input", "output", "cacheRead", "cacheCreation")
    return tuple(totals[f"{kind}Tokens"] for kind in kinds)


def subscribe(rig):
    """Have Claude Code use a subscription's token, with which alone it knows of quota."""
    for variables in (rig.world.env, os.environ, rig.core.environment):
        variables.pop("ANTHROPIC_API_KEY", None)
        variables["CLAUDE_CODE_OAUTH_TOKEN"] = "sk-ant-oat01-dummy"


def test_totals_are_what_the_model_served_with_a_subagent_and_a_fork(rig):
    source = rig.turn(rig.ready(name="source"), "METERED first")
    rig.deliver(source, TO_A_SUBAGENT.get(rig.cli.name, "MOCK_HELPER"))
    until(lambda: len(rig.prompts()) >= 3)
    rig.wait_ready(rig.wait(source, "done"))
    before = agree(rig)

    fork = fork_session(rig.core, rig.fresh(source), name="fork", branch="fork").result
    fork = rig.wait_ready(find_session(fork["id"]))
    rig.deliver(fork, "in the fork")
    rig.wait(fork, "done")

    after = agree(rig)
    rows = {row["key"]: tokens(row) for row in get_usage(rig.core).result}
    assert all(own > 0 for own in rows["fork"][:3])
    assert rows["source"][0] >= before[0]
    if rig.cli.name in ("claude", "codex"):
        assert by_ccusage(rig) == after


@only("claude")
def test_claude_codes_cost_and_quota_beside_the_users_own_status_line(rig):
    subscribe(rig)
    told = rig.world.root / "told.json"
    settings = {"statusLine": {"type": "command", "command": f'cat >{told}; echo "it\'s mine"'}}
    rig.site.write(rig.world.home / ".claude/settings.json", json.dumps(settings))
    session = rig.turn(rig.ready(), "METERED first")

    rig.wait_for_text(session, "it's mine")
    windows = until(lambda: get_quota(rig.core).result)
    assert [(w["window_minutes"], w["used_percent"]) for w in windows] == [(300, 42), (10_080, 17)]
    until(lambda: told.read_text().endswith("\n") and "rate_limits" in told.read_text())
    own, shown = json.loads(told.read_text()), rig.world.cli("session", "get", session.id)
    # Its own figure includes the request for a title, which no transcript has.
    assert 0 < shown["cost_usd"] <= own["cost"]["total_cost_usd"] + 1e-9
    assert shown["context_percent"] == own["context_window"]["used_percentage"]


@only("claude", "codex")
@pytest.mark.timeout(400)
def test_a_usage_limit_is_waited_out_and_continued_once(rig):
    """Claude Code goes on by itself, about two minutes after the reset. Codex must be told."""
    if rig.cli.name == "claude":
        subscribe(rig)
    with ticking(rig.core):
        session = rig.turn(rig.turn(rig.ready(), "first"), "LIMIT 15")
        reset = rig.until(session, lambda row: row.limited_until).limited_until
        assert (100, reset) in [(w["used_percent"], w["resets_at"]) for w in get_quota(rig.core)[0]]

        until(lambda: rig.fresh(session).state == "done", timeout=360)
        rig.until(session, lambda row: row.limited_until is None)
        until(lambda: not Prompt.select().where(Prompt.open).exists())

    assert not Schedule.select().where(Schedule.status == "pending").exists()
    (told,) = rig.prompts()[2:]
    assert (told.strip() == GO_ON) == (rig.cli.name == "codex")


@only("claude")
def test_after_a_restart_claude_code_is_told_to_go_on(rig):
    subscribe(rig)
    with ticking(rig.core):
        session = rig.turn(rig.ready(), "LIMIT 15")
        rig.restart(rig.until(session, lambda row: row.limited_until))
        until(lambda: rig.fresh(session).state == "done", timeout=90)
    assert [prompt.strip() for prompt in rig.prompts()[1:]] == [GO_ON]
