"""What search and a session's activity make of the real CLIs' own records."""

from tests.real.conftest import only
from tests.support.waiting import until
from thurbox.ops.actions.search import search_sessions
from thurbox.ops.actions.sessions import get_session


def said(rig, text):
    hits, notes = search_sessions(rig.core, text)
    assert notes == []
    return [(hit["kind"], hit["text"]) for hit in hits if hit["kind"] != "name"]


def test_a_typed_prompt_and_its_reply_are_each_found_once(rig):
    prompt = "walrus 海象"
    reply = rig.cli.reply_to(prompt)
    session = rig.ready(name="it")
    rig.turn(session, prompt)
    until(lambda: get_session(rig.core, session)["activity"] == reply)
    until(lambda: ("reply", reply) in said(rig, reply[:5]))
    assert said(rig, reply[:5]) == [("reply", reply)]
    assert [hit for hit in said(rig, "海象") if hit[0] == "prompt"] == [("prompt", prompt)]
    assert {kind for kind, _ in said(rig, "<")} == set()  # Nothing that the CLI itself adds.


@only("claude", "codex")
def test_a_running_tool_is_the_activity_and_a_prompt_in_mid_turn_is_found(rig):
    session, gate = rig.ready(name="it"), rig.world.home / "gate"
    (script := rig.world.home / "await-gate").write_text(f"until [ -e {gate} ]; do sleep .1; done")
    rig.deliver(session, f"RUN sh {script}")
    rig.wait(session, "blocked")
    rig.answer(session, *rig.cli.approve)
    rig.wait(session, "working")
    until(lambda: (get_session(rig.core, session)["activity"] or "").endswith(f": sh {script}"))
    rig.deliver(session, "and a narwhal", steer=True)
    gate.touch()
    until(lambda: ("prompt", "and a narwhal") in said(rig, "narwhal"), timeout=40)
