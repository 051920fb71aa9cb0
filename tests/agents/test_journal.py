import json
import subprocess
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from thurbox.agents import hook
from thurbox.agents.hook import Edge, hook_command
from thurbox.ops.state import journal


@pytest.fixture
def path(core):
    return Path(journal.local_journal_path(core))


def fire(world, path, payload, inside=True):
    env = {"THURBOX_SESSION": "s", "THURBOX_LAUNCH": "l", "THURBOX_JOURNAL": str(path)}
    env["THURBOX_HOOK"] = str(Path(hook.__file__).with_suffix(".sh"))
    command = hook_command("any", Edge.FAILED, "session_id", "error")
    env = {**world.env, **(env if inside else {})}
    done = subprocess.run(command, shell=True, input=payload.encode(), env=env, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def read(core, save=True):
    entries, cursor = journal.read_journal(core.host())
    if cursor and save:
        journal.save_cursor(core.host(), cursor)
    return [entry.conversation_id for entry in entries]


def add(path, *conversations):
    with path.open("a") as file:
        file.writelines(f"s l any done {conversation} -\n" for conversation in conversations)


def test_the_hook_records_identifiers_and_nothing_of_the_prompt(world, path):
    prompt = '{"session_id":"forged"} $(touch x) secret\n' * 20_000
    fire(world, path, json.dumps({"prompt": prompt, "session_id": "c-1", "error": "rate_limit"}))
    assert path.read_text() == "\ns l any failed c-1 rate_limit\n"


def test_the_hook_never_fails(world, path):
    fire(world, path, "{}", inside=False)
    fire(world, path / "no/such/folder", "not json")
    assert not path.exists()


def test_half_a_line_waits_and_a_damaged_one_is_passed_over(core, path):
    path.write_bytes(b"\xff junk\ns l any done one -\ns l any done t")
    assert read(core) == ["one"]
    with path.open("a") as file:
        file.write("wo -\n")
    assert (read(core), read(core)) == (["two"], [])


def test_a_removed_journal_is_read_from_its_new_start(core, path):
    add(path, "one", "two")
    read(core)
    path.unlink()
    add(path, "six", "ten", "end")  # A line ends where the last one read did.
    assert read(core) == ["six", "ten", "end"]


def test_rotation_loses_and_repeats_nothing_even_if_its_reader_dies(core, path, monkeypatch):
    monkeypatch.setattr(journal, "ROTATE_BYTES", 30)
    add(path, "one", "two")
    assert read(core) == ["one", "two"]
    add(path, "three")
    with path.open("a") as slow_hook:
        assert read(core, save=False) == ["three"]
        add(path, "four")
        assert read(core) == ["three", "four"]
        slow_hook.write("s l any done late -\n")
    assert (read(core), read(core)) == (["late"], [])
    assert path.read_text().count("\n") == 1


def test_a_clock_that_was_set_back_does_not_stop_rotation(core, path, monkeypatch):
    monkeypatch.setattr(journal, "ROTATE_BYTES", 30)
    for year in (3, 2, 1):
        monkeypatch.setattr(journal, "now", lambda year=year: year * 31_536_000_000)
        read(core)
        add(path, "one", "two")
        assert (read(core), read(core), path.exists()) == (["one", "two"], [], False)


@pytest.mark.parametrize("begun", [False, True])
def test_with_no_reader_the_hook_bounds_it_and_the_newest_lines_are_kept(world, core, path, begun):
    def overflow(conversation):
        add(path, conversation)
        with path.open("a") as file:
            file.write(conversation.ljust(64) * 64 * 1024)
        fire(world, path, json.dumps({"session_id": f"after-{conversation}"}))
        assert path.stat().st_size < 100

    if begun:
        add(path, "read")
        read(core)
    overflow("one")
    assert (read(core), read(core)) == (["one", "after-one"], [])
    overflow("dropped")
    overflow("two")
    assert read(core) == ["after-dropped", "two", "after-two"]
    assert [file.name for file in sorted(path.parent.glob("journal*"))] == [
        "journal",
        "journal.old",
    ]


@pytest.mark.parametrize("conversation", ["../x", "*", "--flag", "a\x1b[2J", "é", "x" * 101])
def test_only_an_identifier_can_name_a_conversation(core, path, conversation):
    add(path, conversation, "plain")
    assert read(core) == ["plain"]


NOISE = st.binary(max_size=40) | st.sampled_from([b"s l any", b"\0" * 900, b"\r", b"x " * 2000])
STEPS = st.sampled_from(["line", "line", "torn", "read", "die", "truncate", "replace", "later"])


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(STEPS | NOISE, max_size=30))
def test_whatever_happens_to_the_file_each_line_is_read_once_and_in_order(
    core, path, monkeypatch, steps
):
    clock, written, heard = [1], [], []
    monkeypatch.setattr(journal, "ROTATE_BYTES", 300)
    monkeypatch.setattr(journal, "now", lambda: clock[0])
    core.host().remove(str(path), f"{path}.old")
    journal.save_cursor(core.host(), journal.Cursor())

    for number, step in enumerate(steps):
        if step in ("line", "torn"):
            written.append(f"c{number:02}")
            with path.open("ab", buffering=0) as hook:
                hook.write(b"\ns l any done c")
                heard += read(core) if step == "torn" else []
                hook.write(b"%02d -\n" % number)
        elif step in ("truncate", "replace"):
            heard += read(core)
            path.unlink(missing_ok=True) if step == "replace" else path.write_bytes(b"")
        elif step in ("read", "die"):
            heard += read(core) if step == "read" else read(core, save=False)[:0]
        elif step == "later":
            clock[0] += journal.LINGER_MS
        else:
            starts = range(0, len(step), 99)
            with path.open("ab") as file:
                # Numbered: a file is told from its replacement by its last bytes read.
                file.write(b"".join(step[at : at + 99] + b"%02d" % number for at in starts))
    assert [*heard, *read(core), *read(core)] == written
