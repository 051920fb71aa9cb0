import json
import time
from datetime import date, timedelta

import pytest

from tests.support.spending import SONNET, Spending, answer, iso, tokens
from thurbox.agents import json_lines
from thurbox.ops.actions import creating, trash
from thurbox.ops.actions.usage import get_quota, get_usage
from thurbox.ops.refs import find_session
from thurbox.ops.runtime.tidying import tidy
from thurbox.ops.sessions.listing import current_object
from thurbox.ops.state.usage import counting, ledger
from thurbox.ops.state.usage.ledger import PRICED_WITH
from thurbox.ops.state.usage.totals import start_of
from thurbox.store.database import DAY, now
from thurbox.store.usage import UsageAnswer
from thurbox.store.values import set_value


def test_each_answer_counts_once_across_rewrites_subagents_and_forks(site):
    claude = Spending(site, "claude")
    source = claude.begun("source")
    hour = {"cache_creation": {"ephemeral_1h_input_tokens": 1000}}
    claude.add(source, *(answer(100, grown, 10_000, 2000, id="a", **hour) for grown in (1, 50, 7)))
    subagent = claude.transcript(source).replace(".jsonl", "/subagents/workflows/agent-1.jsonl")
    claude.add(source, answer(10, 20, 30, 40), path=subagent)
    fork = creating.fork_session(claude.core, claude.fresh(source), name="fork").result
    fork = claude.turn(find_session(fork["id"]), "go on")
    claude.add(fork, answer(1, 2, 3, 4))

    counting.count(claude.core, [fork])  # before the session whose answer it has copied
    counting.count(claude.core, [source])

    rows = claude.usage()
    assert tokens(rows["source"]) == (110, 70, 10_030, 2040)
    assert tokens(rows["fork"]) == (1, 2, 3, 4)
    cost = (110 * 3 + 70 * 15 + 10_030 * 0.3 + 1040 * 3.75 + 1000 * 6) / 1e6
    assert rows["source"]["cost_usd"] == pytest.approx(cost)
    shown = current_object(claude.core, claude.fresh(source))
    assert (shown["cost_usd"], shown["model"]) == (pytest.approx(cost), SONNET)
    assert shown["context_percent"] == 6  # 12,107 of 200,000
    assert claude.fresh(fork).cost_usd == rows["fork"]["cost_usd"]


def test_totals_by_day_model_and_time_outlast_a_purge(claude):
    session, midnight = claude.begun("gone"), start_of(date.today() - timedelta(days=3))
    claude.add(session, answer(1, at=midnight - 1), answer(20, at=midnight + 5000))
    claude.add(session, answer(300, at=midnight + 9000, model="homemade"))
    trash.delete_session(claude.core, session)
    trash.purge(claude.core, [find_session("gone", deleted=True)])

    assert [row["input_tokens"] for row in claude.usage("day").values()] == [1, 320]
    assert claude.usage(since=str(midnight + 6000))["gone"]["input_tokens"] == 300
    assert list(claude.usage("project")) == ["app"]
    assert claude.usage("model")["homemade"]["cost_usd"] is None
    result = claude.world.run("usage")
    (row,) = json.loads(result.stdout)
    assert (row["key"], row["cost_usd"], row["priced_usd"]) == ("gone", None, pytest.approx(63e-6))
    assert "no price is known for homemade" in result.stderr


def test_old_answers_are_forgotten_but_keep_their_totals_and_never_count_again(claude, monkeypatch):
    monkeypatch.setattr(ledger, "KEPT_ANSWERS", 2)
    session, late = claude.begun("long"), claude.start(name="late")
    days = [answer(10**back, at=now() - back * 2 * DAY) for back in range(4)]
    claude.add(session, *days)
    before = claude.usage("day")
    late = claude.turn(late, "hello")
    claude.add(late, answer(50_000, at=now() - 9 * DAY))  # It has never been counted.
    tidy(claude.core)
    assert UsageAnswer.select().count() == 2

    claude.site.write(claude.transcript(session), "")
    claude.add(session, answer(7), *days)  # Rewritten, so it is read from its start.
    claude.add(late, *days)  # As a fork copies them.
    assert [claude.usage()[name]["input_tokens"] for name in ("long", "late")] == [1118, 50_000]
    assert list(claude.usage("day").values())[1:4] == list(before.values())[:3]


def test_a_damaged_or_huge_line_costs_only_itself_and_is_reported(claude, monkeypatch):
    monkeypatch.setattr(json_lines, "STEP_BYTES", 4096)
    monkeypatch.setattr(json_lines, "MAX_LINE_BYTES", 8192)
    session = claude.begun("torn")
    huge = {**answer(1000), "padding": "x" * 20_000}
    odd = (answer(-5), answer("many"), answer(7, id="x", model=None), answer(10**30))
    damaged = (b'{"type":"assis', b"\xff\x00", b"[" * 4000, b"[1]", *odd)
    claude.add(session, answer(1), *damaged, huge, answer(20, model="half \ud83d"), answer(300))

    for _ in range(2):
        (row,), notes = get_usage(claude.core)
        assert row["input_tokens"] == 321
        assert "torn: skipped 9 damaged or huge transcript line(s)" in notes


def test_a_new_price_list_prices_what_had_no_price(claude):
    session = claude.begun("early")
    claude.add(session, answer(1000, model="not yet known"))
    assert claude.usage()["early"]["cost_usd"] is None
    UsageAnswer.update(model=SONNET).execute()
    set_value(PRICED_WITH, "0.0.1")
    tidy(claude.core)
    assert claude.fresh(session).cost_usd == claude.usage()["early"]["cost_usd"] == 0.003


def token_count(total, last, used=0):
    def usage(fresh, cached, output):
        sent = {"input_tokens": fresh + cached, "cached_input_tokens": cached}
        return {**sent, "output_tokens": output, "total_tokens": fresh + cached + output}

    info = {"total_token_usage": usage(*total), "last_token_usage": usage(*last)}
    window = {"used_percent": used, "window_minutes": 10_080, "resets_at": 4_000_000_000}
    payload = {"type": "token_count", "info": {**info, "model_context_window": 1000}}
    payload["rate_limits"] = {"primary": window}
    return {"timestamp": iso(), "type": "event_msg", "payload": payload}


def test_codex_totals_that_are_repeated_and_replayed_count_once(codex):
    source, fork = codex.begun("source"), codex.begun("fork")
    model = {"type": "turn_context", "payload": {"model": "gpt-5"}}
    meta = {"type": "session_meta", "payload": {"id": source.agent_session_id}}
    first = token_count((10, 0, 5), (10, 0, 5))
    second = token_count((30, 100, 15), (20, 100, 10), used=20)
    for session in (source, fork):
        codex.add(session, meta, model, first, first, second, second)
    codex.add(fork, token_count((31, 300, 114), (1, 200, 99), used=35))

    rows = codex.usage()
    assert (tokens(rows["source"]), tokens(rows["fork"])) == ((30, 15, 100, 0), (1, 99, 200, 0))
    assert codex.fresh(fork).context_percent == 30
    assert rows["fork"]["subscription_usd"] == rows["fork"]["cost_usd"] > 0
    (window,) = codex.world.cli("quota")
    assert (window["window_minutes"], window["used_percent"]) == (10_080, 35)


def test_an_idle_session_does_not_bring_back_its_stale_quota(claude):
    busy, idle = claude.begun("busy"), claude.begun("idle")
    for session, used, age in ((busy, 60, 0), (idle, 10, 60_000)):
        claude.add(session, answer(1, at=now() - age))
        limits = {"five_hour": {"used_percentage": used, "resets_at": int(time.time()) + 600}}
        limits["seven_day"] = {"used_percentage": 100, "resets_at": int(time.time()) - 1}
        path = f"{claude.site.host.data_dir}/sessions/{session.id}/status.json"
        claude.site.write(path, json.dumps({"rate_limits": limits}))

    (window,) = get_quota(claude.core).result
    assert (window["account"], window["used_percent"]) == (f"{claude.site.home}/.claude", 60)
