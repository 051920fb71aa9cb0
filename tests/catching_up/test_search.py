import json

import pytest

from tests.support import doubles
from tests.support.driver import Driver
from tests.support.fleet import ticking
from tests.support.waiting import until
from thurbox.errors import UsageError
from thurbox.ops.actions.search import search_sessions
from thurbox.ops.checkouts import checkpoints
from thurbox.ops.sessions import trash
from thurbox.ops.sessions.deletion import delete_session
from thurbox.ops.state.search import find_indexed
from thurbox.store import search_index
from thurbox.store.sessions import Phase, Project, Session


def found(core, text, **options):
    hits, notes = search_sessions(core, text, **options)
    assert notes == []
    return [(hit["session_name"], hit["kind"], hit["text"]) for hit in hits]


@pytest.mark.parametrize("rare", [0, 2000])  # Very short texts are found in two ways.
def test_any_text_is_plain_text(core, talker, monkeypatch, rare):
    monkeypatch.setattr(search_index, "_RARE", rare)
    said = [
        "Rounding is per line",
        "修复了支付模块",
        'he said "no" AND left',
        "--force-with-lease",
        "100% of a_b",
        r"C:\dir NEAR(x*) ^col:on",
        "ÉCOLE Привет 🎉",
        "abc bcd",
    ]
    talker("it").say(*said)
    queries = {
        "OUNDING": 0,
        "per line": 0,
        "支付": 1,
        "模": 1,
        "付模块": 1,
        '"no"': 2,
        '"': 2,
        '" AND': 2,
        "--force": 3,
        "-": 3,
        "%": 4,
        "_": 4,
        "\\": 5,
        "NEAR(x*": 5,
        "^col:": 5,
        "école": 6,
        "e\u0301c": 6,
        "пр": 6,
        "ПРИВЕТ": 6,
        "🎉": 6,
    }
    for query, index in queries.items():
        assert found(core, query) == [("it", "reply", said[index])], query
    assert found(core, "abcd") == []  # It has both runs of three, but not the text.
    with pytest.raises(UsageError, match="no text"):
        search_sessions(core, " ")


def test_names_come_first_and_then_the_newest(core, talker, world):
    talker("old").say("tax one", role="user").say("x" * 500 + " tax two " + "y" * 500)
    talker("tax-rates", project="other")
    hits = found(core, "tax")
    assert [hit[:2] for hit in hits] == [("tax-rates", "name"), ("old", "reply"), ("old", "prompt")]
    assert hits[1][2] == f"…{'x' * 39} tax two {'y' * 155}…"
    assert found(core, "tax", project=Project.get_by_id("other")) == hits[:1]
    assert search_sessions(core, "tax", limit=2).notes == [
        "there are more than 2 hits; these are the latest"
    ]
    (hit,) = world.cli("search", "tax one", "--project", "app")
    assert (hit["session_name"], hit["kind"], hit["created_at"]) == ("old", "prompt", 1893456000000)


def test_a_transcript_that_grows_is_damaged_or_is_rewritten(core, talker):
    it = talker("it").say("first word")
    line = json.dumps({"type": "user", "message": {"content": "second word \ud800\0"}}).encode()
    it.write(b'[1]\n{"type": "user", "message": {"content": 5}}\n\xff{\n' + line[:30])
    assert len(found(core, "word")) == 1
    it.write(line[30:] + b"\n")
    assert len(found(core, "word")) == 2
    it.path.write_bytes(it.path.read_bytes().partition(b"\n")[0] + b"\n")
    it.say("third word")
    assert sorted(text[:5] for *_, text in found(core, "word")) == ["first", "secon", "third"]


def test_the_trash_is_searched_and_a_purge_leaves_no_trace(core, talker):
    talker("kept").say("ordinary words")
    doomed = talker("doomed").say("the password is qzxjvkw").session
    Session.update(phase=Phase.TRASHED, deleted_at=1, trashed_at=1).where(
        Session.id == doomed.id
    ).execute()
    assert found(core, "qzxjvkw") == []
    assert found(core, "qzxjvkw", deleted=True) == [("doomed", "reply", "the password is qzxjvkw")]

    assert trash.purge(core, [doomed]).notes == []
    left = b"".join(path.read_bytes() for path in core.paths.data_dir.glob("search*"))
    assert b"xjv" not in left
    assert b"ordinary" in left


def test_the_end_of_the_longest_message_is_found(core, talker):
    talker("it").say("word " * 200_000 + "needle")
    ((_, _, text),) = found(core, "needle")
    assert text.endswith("word needle")


def test_a_damaged_index_is_made_again(core, talker):
    talker("it").say("still here")
    assert found(core, "still")
    search_index.index_path(core.paths).write_bytes(b"rubbish" * 1000)
    assert found(core, "still") == [("it", "reply", "still here")]


def test_a_host_that_is_gone_is_named_and_hides_no_other(core, talker):
    talker("near").say("a word")
    far = talker("far").session
    Session.update(host="mars").where(Session.id == far.id).execute()
    hits, (note,) = search_sessions(core, "word")
    assert [hit["session_name"] for hit in hits] == ["near"]
    assert note.startswith("the latest of far is not searched: no host named 'mars'")


def test_branches_files_and_prompts_of_any_agent_on_any_host(anywhere):
    core = anywhere.core
    session = anywhere.ready(name="it", worktree_branch="feat/zebra-crossing")
    anywhere.send(session, "sh echo >zebra.py")
    anywhere.wait(session, "done")
    checkpoints.list_checkpoints(core, session)
    expected = {
        ("name", "feat/zebra-crossing"),
        ("file", "zebra.py"),
        ("prompt", "sh echo >zebra.py"),
    }
    assert {hit[1:] for hit in found(core, "zebra")} == expected
    delete_session(core, session, True)
    assert {hit[1:] for hit in found(core, "zebra", deleted=True)} == expected


def test_a_file_is_found_before_any_turn_has_ended(fleet):
    session = fleet.shell(name="it", worktree_branch="it")
    fleet.wait(session, "running")
    fleet.site.write(f"{session.cwd}/src/zebra.py", "")
    assert found(fleet.core, "zebra") == [("it", "file", "src/zebra.py")]


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_the_tick_indexes_what_is_typed_across_conversations(world, core, local, name):
    doubles.install(world, name)
    driver = Driver(local, name, local.repo())
    with ticking(core):
        session = driver.ready(name="it")
        session = driver.turn(session, "SAY walrus one")
        until(lambda: any(hit.kind == "reply" for hit in find_indexed(core, "walrus")))
        driver.type(session, "/clear")
        driver.until(session, lambda row: row.agent_session_id != session.agent_session_id)
        driver.turn(session, "SAY walrus two")
        until(lambda: len([h for h in find_indexed(core, "walrus") if h.kind != "name"]) == 4)
    assert search_index.index_path(core.paths).stat().st_mode & 0o077 == 0
