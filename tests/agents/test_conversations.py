import json

import pytest

from thurbox.errors import Ambiguous, NotFound, ThurboxError
from thurbox.ops.actions import creating
from thurbox.ops.prompts import delivery, holds, sending
from thurbox.ops.prompts.queue import find_prompt
from thurbox.ops.refs import find_session
from thurbox.ops.sessions import conversations
from thurbox.ops.sessions.deletion import delete_session
from thurbox.ops.sessions.running import restart_all
from thurbox.ops.sessions.trash import purge
from thurbox.store.sessions import Session


def launches(cli, session):
    log = cli.site.read(f"{cli.site.home}/doubles/{session.id}.launches")
    return [json.loads(line) for line in log.splitlines()]


def transcript_path(cli, session):
    return cli.site.sh(f"find . -name '*{session.agent_session_id}.jsonl'").strip()


def finished(cli, prompt, **options):
    session = cli.start(prompt=prompt, **options)
    return cli.until(session, lambda row: row.state == "done" and row.title)


def left_behind(cli, prompt):
    """The id of a conversation that no session has."""
    session = finished(cli, prompt)
    delete_session(cli.core, session, force=True)
    purge(cli.core, [Session.get_by_id(session.id)])
    return session.agent_session_id


def test_after_a_reboot_each_is_back_with_its_conversation_flags_and_folder(anywhere):
    cli = anywhere
    places = [{}, {}, {"worktree_branch": "own"}]
    before = [finished(cli, "hi", agent_arg=[f"--model=m{n}"], **p) for n, p in enumerate(places)]
    assert len({session.agent_session_id for session in before}) == 3
    cli.site.tmux.run("kill-server")
    for session in before:
        cli.wait(session, "stopped")
    assert [error for _, error in restart_all(cli.core)] == [None] * 3
    for number, session in enumerate(before):
        cli.wait_for_text(session, f"conversation {session.agent_session_id}")
        last = launches(cli, session)[-1]
        assert (f"--model=m{number}" in last["argv"], last["cwd"]) == (True, session.cwd)


def test_a_reboot_neither_hides_a_failure_nor_releases_what_waits_for_the_operator(cli):
    failed, interrupted = cli.turn(cli.ready(), "FAIL"), cli.ready()
    cli.type(interrupted, "SLOW")
    cli.press(cli.wait(interrupted, "working"), "Escape")
    held = sending.send(cli.core, cli.wait(interrupted, "idle"), "later").prompt
    cli.site.tmux.run("kill-server")
    for session in (failed, interrupted):
        cli.wait(session, "stopped")
    restart_all(cli.core)
    assert cli.wait(failed, "failed", "idle").error == failed.error
    delivery.advance(cli.core, cli.wait_ready(interrupted).id)
    assert find_prompt(held.id).held_reason == holds.INTERRUPTED
    cli.restart(failed)
    assert cli.wait(failed, "failed", "idle").state == "idle"


def test_a_failed_resume_shows_the_error_and_keeps_the_id(cli):
    session = finished(cli, "hello")
    path, known = transcript_path(cli, session), session.agent_session_id
    cli.site.sh(f"mv {path} away")
    cli.restart(session)
    assert cli.wait(session, "exited").agent_session_id == known
    assert f"ID: {known}" in cli.screen(session) or f"ID {known}" in cli.screen(session)
    cli.site.sh(f"mv away {path}")
    cli.restart(session)
    assert cli.turn(session, "again").agent_session_id == known
    cli.restart(session, fresh=True)
    assert cli.turn(session, "anew").agent_session_id not in (known, None)


def test_the_binding_follows_a_change_of_conversation_that_nobody_saw(cli):
    session = finished(cli, "hello")
    cli.type(session, "/clear")
    cleared = cli.until(session, lambda row: row.agent_session_id != session.agent_session_id)
    cli.restart(cleared)  # It has had no turn, so the CLI has not saved it.
    second = cli.turn(session, "second")
    assert second.state == "done"
    assert "hello" not in cli.site.sh(f"cat {transcript_path(cli, second)}")


def test_names_follow_the_cli_until_one_is_given(cli):
    first, second = finished(cli, "a/b"), finished(cli, "a/b")
    assert (first.title, first.name, second.name) == ("About a/b", "About a-b", "About a-b-2")
    assert finished(cli, "hello", name="mine").name == "mine"
    renamed = cli.world.run("session", "rename", first.id, "billing 🐛")
    assert (renamed.stderr, json.loads(renamed.stdout)["title"]) == ("", "billing 🐛")
    cli.type(first, "/rename inside")
    assert cli.until(first, lambda row: row.title == "inside").name == "billing 🐛"


def test_a_fork_takes_the_conversation_and_the_work(cli):
    source = cli.ready(worktree_branch="source", agent_arg=["--model=big"])
    with pytest.raises(ThurboxError, match="no conversation to fork yet"):
        creating.fork_session(cli.core, source)
    source = cli.turn(source, "remember this")
    cli.site.write(f"{source.cwd}/draft.txt", "unfinished")
    made = cli.world.cli("session", "fork", source.id, "--worktree-branch", "other")
    fork = cli.wait_ready(Session.get_by_id(made["id"]))
    cli.restart(fork)  # Before its first turn, when it may be saved nowhere.
    fork = cli.turn(fork, "only in the fork")
    assert (fork.cwd != source.cwd, fork.agent_args) == (True, ["--model=big"])
    assert cli.site.read(f"{fork.cwd}/draft.txt") == "unfinished"
    assert "remember this" in cli.site.sh(f"cat {transcript_path(cli, fork)}")
    assert "only in the fork" not in cli.site.sh(f"cat {transcript_path(cli, source)}")

    beside = cli.wait_ready(find_session(creating.fork_session(cli.core, source).result["id"]))
    assert beside.cwd == source.cwd
    assert beside.agent_session_id not in (None, source.agent_session_id)


def test_import_and_link_offer_only_free_conversations(cli):
    one, two = left_behind(cli, "same"), left_behind(cli, "same")
    listed = cli.world.cli("session", "import", "--repo-path", cli.repo)
    assert {(c["id"], c["title"]) for c in listed} == {(one, "About same"), (two, "About same")}
    with pytest.raises(Ambiguous):
        creating.import_conversation(cli.core, "About same", cli.repo)

    adopted = find_session(creating.import_conversation(cli.core, one[:8], cli.repo).result["id"])
    assert (adopted.name, adopted.title) == ("About same", "About same")
    cli.wait_for_text(adopted, f"conversation {one}")
    other = cli.ready()
    assert [c["id"] for c in cli.world.cli("session", "link", other.id)] == [two]
    with pytest.raises(NotFound):
        conversations.link_session(cli.core, other, one)
    assert conversations.link_session(cli.core, other, two).agent_session_id == two
    cli.wait_for_text(other, f"conversation {two}")


def test_an_unbound_session_is_linked_only_on_a_unique_exact_match(cli):
    def unbind(session):
        cli.type(session, "/exit")
        cli.wait(session, "exited")
        Session.update(agent_session_id=None).where(Session.id == session.id).execute()

    session = finished(cli, "same")
    unbind(session)
    cli.restart(session)
    cli.wait_for_text(session, f"conversation {session.agent_session_id}")
    left_behind(cli, "same")
    unbind(session)
    Session.update(title="About same").where(Session.id == session.id).execute()
    with pytest.raises(ThurboxError, match="session link"):
        cli.restart(session)
