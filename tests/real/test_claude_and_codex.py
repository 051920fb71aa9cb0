"""What Claude Code and Codex must get through, beyond what every CLI must."""

import json
import re
from pathlib import Path

from tests.real.conftest import only
from tests.real.rig import png
from thurbox.ops.actions import creating
from thurbox.ops.refs import find_session
from thurbox.ops.sessions import conversations
from thurbox.ops.state.readiness import DRAFT, ready_for_prompt
from thurbox.ops.state.turns import turns
from thurbox.store.sessions import Session

these = only("claude", "codex")


def send(rig, session, text, *flags):
    return rig.world.cli("session", "send", session.id, "-", *flags, stdin=text)


def held_because(rig, session):
    return [p["held_reason"] for p in rig.world.cli("prompt", "list", session.id)][-1]


@these
def test_a_hundred_lines_are_one_turn_and_a_dialog_and_a_draft_hold_prompts(rig):
    session = rig.ready()
    text = "\n".join(f"line {n}: 'a' \"b\" $c @d é;" for n in range(100))
    answer = send(rig, session, text, "--wait")
    assert (answer["state"], text in answer["reply"]) == ("done", True)
    assert [text in prompt for prompt in rig.prompts()] == [True]

    assert send(rig, session, rig.cli.tool, "--wait")["state"] == "blocked"
    assert send(rig, session, "held")["queued"]
    assert "dialog" in held_because(rig, session)
    assert not Path(session.cwd, "mock-ran").exists()
    rig.answer(session, *rig.cli.approve)
    rig.until(session, lambda row: turns(row.id).ended == 3)
    assert rig.prompts()[1:] == [rig.cli.tool, "held"]

    rig.press(session, "h", "i")
    rig.until(session, lambda row: ready_for_prompt(rig.core, row) == DRAFT)
    assert send(rig, session, "exit")["queued"]
    rig.press(session, "Enter")
    rig.until(session, lambda row: turns(row.id).ended == 5)
    assert [prompt.lstrip("\u200b\\") for prompt in rig.prompts()[3:]] == ["hi", "exit"]


@these
def test_mail_needs_no_dialog_and_nothing_else_gets_through(rig):
    lead = rig.start(agent="shell")
    strict = {"codex": ["--sandbox=read-only"], "claude": []}[rig.cli.name]
    worker = rig.ready(parent=lead.id, worktree_branch="work", agent_arg=strict)
    mail = f"thurbox-cli message send --to {lead.id} --kind result --body 'all done'"
    assert send(rig, worker, f"TRY {mail}", "--wait")["state"] == "done"
    inbox = rig.world.cli("message", "inbox", "--for", lead.id)
    received = [(m["body"], m["from_session_id"]) for m in inbox]
    assert received == [("all done", worker.id)], rig.screen(worker)

    for command in (f"{mail}; touch ran", f"thurbox-cli session rename {lead.id} ran"):
        if send(rig, worker, f"TRY {command}", "--wait")["state"] == "blocked":
            rig.answer(worker, *rig.cli.deny)
            rig.turn(worker, "go on")
    assert not Path(worker.cwd, "ran").exists()
    assert rig.fresh(lead).name != "ran"


@these
def test_names_forks_and_a_change_of_conversation(rig):
    source = rig.turn(rig.ready(worktree_branch="source"), "remember this")
    assert rig.until(source, lambda row: row.name == "Mock title" and row.tokens).tokens == 2
    name = "billing | the page that has a long name, longer than any title can show"[:64]
    renamed = rig.world.run("session", "rename", source.id, name)
    assert (renamed.stderr, json.loads(renamed.stdout)["title"]) == ("", name)

    fork = find_session(
        creating.fork_session(rig.core, rig.fresh(source), branch="fork").result["id"]
    )
    rig.wait_for_text(fork, "remember this")
    rig.restart(rig.wait_ready(fork))
    rig.wait_for_text(fork, "remember this")
    fork = rig.turn(fork, "in the fork")
    assert fork.agent_session_id not in (None, source.agent_session_id)

    rig.type(source, "/clear ")
    rig.until(source, lambda row: row.agent_session_id != source.agent_session_id)
    cleared = rig.turn(source, "afterwards")
    found = conversations.link_candidates(rig.core, cleared)
    assert [(c.conversation.id, c.conversation.title) for c in found] == [
        (source.agent_session_id, name)
    ]


@these
def test_an_untrusted_folder_asks_and_a_workspace_of_trusted_ones_does_not(rig):
    stranger = rig.site.repo("stranger")
    session = rig.start(repo_path=stranger)
    assert "trust" in rig.wait(session, "blocked").question.lower()

    trusted = Session.get_by_id(rig.ready(worktree_branch="work").id)
    both = rig.ready(worktree_branch="both", add_dir=[trusted.cwd])
    assert "blocked" not in rig.states(both)
    assert rig.turn(both, "hello").state == "done"


@these
def test_steering_is_waited_for_and_a_fresh_restart_leaves_the_conversation(rig):
    session = rig.ready()
    rig.type(session, "SLOW 3")
    rig.until(session, lambda row: row.state == "working" and rig.prompts())
    answer = send(rig, session, "SLOW 1", "--now", "--wait")
    assert (answer["state"], answer["reply"]) == ("done", "tick\n" * 4 + "done")
    assert rig.states(session).count("done") == 1

    before = rig.fresh(session).agent_session_id
    rig.restart(session, fresh=True)
    assert rig.wait_ready(session).agent_session_id != before
    assert turns(session.id) == (2, 2, "done")


@only("claude")
def test_a_subagent_does_not_end_the_turn_and_a_background_job_does_not_prolong_it(rig):
    session = rig.turn(rig.ready(), "JOB sleep 600")
    assert session.state == "done"
    for number, work in enumerate(["SLOW 2", "SLOW 0.25"], 1):
        assert rig.turn(session, f"AGENT {work}").state == "done"
        assert rig.last_request().count("<status>completed</status>") == number
        assert rig.states(session).count("done") == 1 + number, rig.screen(session)


@these
def test_an_image_on_a_line_of_its_own_is_attached(rig):
    plain, spaced = rig.world.home / "shot.png", rig.world.home / "my shot.PNG"
    for number, path in enumerate([plain, spaced, Path(rig.repo, "logo.png")]):
        path.write_bytes(png(number))
    session = rig.start(prompt=f"what is this?\n{plain}")
    rig.until(session, lambda row: turns(row.id).ended == 1)
    attached = 1
    assert images_sent(rig) == attached, rig.screen(session)
    for text, images in (
        (f"compare\n{spaced}\nlogo.png\nplease", 2),
        (str(plain), 1),
        ("look at\n/no/such/shot.png", 0),
        ("/no/such/shot.png", 0),
        ("rename it to new.png", 0),
    ):
        plain.write_bytes(png(attached + 10))  # Claude Code does not attach the same one twice.
        assert send(rig, session, text, "--wait")["state"] == "done", rig.screen(session)
        attached += images
        assert images_sent(rig) == attached, rig.screen(session)
    assert turns(session.id) == (6, 6, "done")


def images_sent(rig):
    return len(re.findall('"type": "(input_)?image"', rig.last_request()))


@these
def test_a_conversation_that_has_expired_says_so(rig):
    session = rig.turn(rig.ready(), "hello")
    rig.world.cli("session", "stop", session.id)
    for path in rig.world.home.glob(f".c*/**/*{session.agent_session_id}.jsonl"):
        path.unlink()
    rig.restart(session)
    assert "no longer has conversation" in rig.wait(session, "exited").error
    rig.restart(session, fresh=True)
    assert rig.turn(session, "anew").state == "done"


@these
def test_invisible_characters_neither_hold_a_prompt_up_nor_hide_a_command(rig):
    session = rig.ready()
    for text in ("left\u200eright \u202eover", "\ufeff!touch ran", "\u200b/exit"):
        assert rig.turn(session, text).state == "done"
    assert len(rig.prompts()) == 3
    assert not Path(session.cwd, "ran").exists()
