import pytest

from tests.support.fleet import killed_at, no_keeper, running_tick_loop
from tests.support.waiting import TIMEOUT, until
from thurbox.errors import ThurboxError
from thurbox.ops import mailbox
from thurbox.ops.agents import agent_of
from thurbox.ops.prompts import delivery, holds, mail, schedules, sending
from thurbox.ops.prompts.queue import MAX_PROMPT_BYTES
from thurbox.ops.sessions.terminal import press_keys
from thurbox.ops.state.readiness import DIALOG
from thurbox.ops.state.refresh import signal
from thurbox.store.prompts import Prompt
from thurbox.store.sessions import Attention
from thurbox.tmux.windows import list_windows, target

AWKWARD = 'it\'s "quoted" $HOME `id` #{pid} \\ é 修复\n\n  indented\tline\n'


def sized(kilobytes):
    return (AWKWARD * (kilobytes * 1000 // len(AWKWARD.encode()))) + "end;"


def test_a_dialog_gets_no_bytes_and_then_each_prompt_arrives_once_in_order(anywhere, tick_loop):
    session = anywhere.wait(anywhere.start(prompt="ask"), "blocked")
    first = anywhere.send(session, "by the CLI")
    mail.send_message(anywhere.core, session, "note", "by mail")
    schedules.create_schedule(anywhere.core, session, "by schedule", after=0)
    until(lambda: Prompt.select().where(Prompt.held_reason.is_null(False)).count() == 3)
    assert anywhere.prompt(first).held_reason == DIALOG
    assert anywhere.input(session) == ""
    press_keys(anywhere.core, session, ["1"])
    assert anywhere.taken(session, 4) == ["ask", "by the CLI", mailbox.WAKE_UP, "by schedule"]


def test_a_draft_is_neither_sent_nor_lost(fleet, tick_loop, monkeypatch):
    monkeypatch.setattr(holds, "NEEDS_YOU_AFTER_MS", 0)
    session = fleet.ready()
    press_keys(fleet.core, session, ["half a sen"])
    until(lambda: fleet.input(session) == "half a sen")
    mail.send_message(fleet.core, session, "note", "hello")
    assert "may be a draft" in until(lambda: Attention.get_or_none()).reason
    assert fleet.input(session) == "half a sen"
    press_keys(fleet.core, session, ["tence", "Enter"])
    assert fleet.taken(session, 2) == ["half a sentence", mailbox.WAKE_UP]
    until(lambda: not Attention.select().exists())


def test_an_agent_that_takes_a_quick_enter_for_a_newline_gets_whole_turns(
    world, fleet, tick_loop, monkeypatch
):
    monkeypatch.setattr(delivery, "ECHO_SECONDS", TIMEOUT)  # It reads nothing while it signals.
    fleet.add_agent("slow", "--slow-paste")
    session = fleet.start(agent="slow")
    texts = [f"number {number}\n{sized(4)}" for number in range(10)]
    sent = [fleet.send(session, text) for text in texts]
    assert fleet.taken(session, 10) == texts
    fleet.prompt(sent[-1], status="confirmed", outcome="done")


def test_only_a_program_that_reads_whole_lines_is_spared_the_pause(world, anywhere):
    for name, mode in (("lines", "icanon"), ("keys", "raw")):
        table = f"name = '{name}'\ncommand = 'sh'\nargs = ['-c', 'stty {mode}; echo Ready; cat']"
        world.configure("agents.toml", f"[[agents]]\n{table}\nrules.idle = 'Ready'")
        session = anywhere.ready(agent=name)
        agent = agent_of(anywhere.core, session)
        assert delivery._needs_pause(anywhere.core, session, agent) == (name == "keys")


def test_a_line_that_the_terminal_would_cut_waits_until_it_can_go_whole(fleet, world, tick_loop):
    got = world.home / "got"
    script = f"echo Ready; read go; stty raw; head -c 5000 >{got}; cat"
    session = fleet.command("sh", "-c", script)
    fleet.wait_for_text(session, "Ready")
    prompt = fleet.send(session, "x" * 5000)
    fleet.prompt(prompt, status="queued", held_reason=holds.LINE_TOO_LONG)
    fleet.press(session, "Enter")
    until(lambda: got.exists() and got.read_text() == "x" * 5000)


def test_an_unconfirmed_prompt_is_reported_and_not_sent_again(fleet, world, tick_loop, monkeypatch):
    monkeypatch.setattr(delivery, "CONFIRM_MS", 100)
    world.add_standin("mute", signals=True)
    session = fleet.start(agent="mute")
    fleet.wait_for_text(session, "ready")
    signal(fleet.core, session, "idle")
    first, second = fleet.send(session, "one"), fleet.send(session, "two")
    for prompt in (first, second):
        fleet.prompt(prompt, status="unconfirmed")
    assert fleet.taken(session, 2) == ["one", "two"]
    assert "may not have arrived" in Attention.get().reason
    sending.cancel_prompt(fleet.core, second.id)
    assert not Attention.select().exists()


def test_a_prompt_sent_at_once_waits_out_the_start_and_the_trust_question(world, fleet, tick_loop):
    asleep, wake = fleet.gate()
    fleet.add_agent("late", "--asleep-until", asleep, "--trust")
    session = fleet.start(agent="late")
    prompt = fleet.send(session, "hello")
    assert prompt.status == "queued"
    wake()
    fleet.prompt(prompt, held_reason=DIALOG)
    press_keys(fleet.core, session, ["1"])
    fleet.prompt(prompt, outcome="done")
    assert fleet.site.turns(session.id) == ["hello"]


@pytest.mark.parametrize("kilobytes", [2, 20, 200])
def test_a_first_prompt_of_any_size_arrives_whole(anywhere, tick_loop, kilobytes):
    session = anywhere.start(prompt=sized(kilobytes))
    assert anywhere.taken(session, 1) == [sized(kilobytes)]


def test_the_largest_prompt_arrives_and_one_byte_more_is_refused(world, fleet):
    session, text = fleet.ready(), "a line\n" * 149_796 + "last"
    assert len(text) == MAX_PROMPT_BYTES
    assert "1 MiB" in world.refusal("session", "send", session.id, "-", stdin=f"{text}!")
    assert world.cli("session", "send", session.id, "-", stdin=text)["sent"]
    assert fleet.taken(session, 1) == [text]


def test_escape_sequences_cannot_end_the_paste(fleet):
    session = fleet.ready()
    fleet.site.tmux.run("copy-mode", "-t", target(session.id))
    fleet.send(session, "\x1b[1;31mone\x1b[m\x1b[201~\rexit 1\r\n\x03\x9b201~two")
    assert fleet.taken(session, 1) == ["one[201~\nexit 1\n201~two"]


def test_a_leading_bang_or_slash_is_a_command_only_when_raw(world, fleet, tick_loop):
    session = fleet.start(prompt="/first")
    assert "--raw" in world.run("session", "send", session.id, "!rm -r .").stderr
    fleet.send(session, "/clear", raw=True)
    assert fleet.taken(session, 3) == ["\u200b/first", "\u200b!rm -r .", "/clear"]


def test_a_retry_with_the_same_key_sends_nothing_new(fleet, tick_loop):
    session = fleet.ready()
    fleet.prompt(fleet.send(session, "once", key="k"), outcome="done")
    fleet.prompt(fleet.send(session, "later"), outcome="done")
    reply = fleet.send(session, "once", key="k", wants_reply=True).reply
    assert reply == "> once\n● reply: once\n>"
    with pytest.raises(ThurboxError, match="another text"):
        fleet.send(session, "other", key="k")
    assert Prompt.select().count() == 2


def test_a_prompt_that_is_stored_is_never_reported_as_a_failure(fleet):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    with no_keeper(fleet.core), pytest.MonkeyPatch.context() as patch:
        session = fleet.ready()
        patch.setattr(delivery, "_paste", full_disk)
        sent = sending.send(fleet.core, session, "once")
    assert sent.prompt.status == "queued" and "No space" in sent.notes[0]
    delivery.advance(fleet.core, session.id)
    assert fleet.taken(session, 1) == ["once"]


def test_the_queue_can_be_edited_and_steered_past(fleet, tick_loop):
    held, release = fleet.gate()
    session = fleet.wait(fleet.start(prompt=f"hold {held}"), "working")
    typo, unwanted = fleet.send(session, "tpyo"), fleet.send(session, "unwanted")
    sending.edit_prompt(fleet.core, typo.id, "typo")
    sending.cancel_prompt(fleet.core, unwanted.id)
    fleet.prompt(typo, held_reason="it is working")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delivery, "ECHO_SECONDS", 0.1)  # The stand-in does not read while it works.
        assert fleet.send(session, "steer", steer=True).status == "sent"
    release()
    assert fleet.taken(session, 3)[1:] == ["steer", "typo"]
    with pytest.raises(ThurboxError, match="no longer in the queue"):
        sending.cancel_prompt(fleet.core, typo.id)


def test_an_agent_known_only_by_its_screen_takes_one_prompt_after_another(world, fleet, tick_loop):
    turn = 'echo Thinking; until [ -e "$gate" ]; do sleep 0.02; done'
    script = f'while printf "> "; read gate; do {turn}; done'
    table = f"name = 'mine'\ncommand = 'sh'\nargs = ['-c', '{script}']"
    rules = "rules = { idle = '^>\\s*\\Z', working = '^Thinking\\s*\\Z' }"
    world.configure("agents.toml", f"[[agents]]\n{table}\n{rules}")
    session = fleet.ready(agent="mine")
    for name in ("first", "second"):
        _, release = fleet.gate(name)
        prompt = fleet.prompt(fleet.send(session, f"../{name}"), status="confirmed")
        release()
        fleet.prompt(prompt, outcome="done")


def test_a_shell_gets_its_text_at_once_and_never_a_wake_up(anywhere):
    session = anywhere.shell()
    assert not mail.send_message(anywhere.core, session, "note", "hello")["woke"]
    assert anywhere.send(session, "/bin/echo $((6 * 7))").status == "sent"
    anywhere.wait_for_text(session, "42")
    assert Prompt.select().count() == 1


def test_a_prompt_for_an_agent_that_has_exited_waits_for_its_restart(fleet, tick_loop):
    bystander, session = fleet.command("cat"), fleet.wait(fleet.start(prompt="exit 1"), "exited")
    prompt = fleet.send(session, "later")
    assert (prompt.status, prompt.held_reason) == ("queued", "it has exited")
    paste = delivery._buffers(fleet.core, session, prompt)
    server = paste.load("for a dead pane")
    paste.spend(text=True, enter=True)
    assert paste.progress(server) == "nothing"
    assert not list_windows(fleet.site.tmux)[bystander.id].dead
    fleet.restart(session)
    assert fleet.taken(session, 2) == ["exit 1", "later"]


@pytest.mark.parametrize(
    ("step", "after"),
    [
        ("thurbox.tmux.paste:Paste.load", True),
        ("thurbox.tmux.paste:Paste.spend", False),
        ("thurbox.tmux.paste:Paste.spend", True),
        ("thurbox.ops.prompts.queue:mark_sent", False),
    ],
)
@pytest.mark.thorough
def test_a_sender_killed_at_any_step_neither_loses_nor_doubles(world, fleet, step, after):
    with no_keeper(fleet.core):  # Or it might get to the prompt first.
        session = fleet.ready()
        killed_at(world, step, "session", "send", session.id, "one\ntwo", after=after)
        with running_tick_loop(fleet.core):
            fleet.prompt(fleet.send(session, "next"), outcome="done")
    assert fleet.site.turns(session.id) == ["one\ntwo", "next"]
    assert {prompt.status for prompt in Prompt.select()} == {"confirmed"}


def test_a_paste_that_the_server_died_under_is_unconfirmed(world, fleet):
    with no_keeper(fleet.core):  # Or it might finish the paste in time.
        session = fleet.ready()
        killed_at(world, "thurbox.tmux.paste:Paste.spend", "session", "send", session.id, "one")
        fleet.site.tmux.run("kill-server")
        fleet.wait(session, "stopped")
        fleet.restart(session)
        with running_tick_loop(fleet.core):
            fleet.prompt(Prompt.get(), status="unconfirmed")
    assert fleet.site.turns(session.id) == []
