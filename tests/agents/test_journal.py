import json
import subprocess
from pathlib import Path

import pytest

from thurbox.agents import hook
from thurbox.agents.hook import Edge, hook_command
from thurbox.ops.states import journal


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
    assert path.read_text() == "s l any failed c-1 rate_limit\n"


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
    add(path, "three")
    assert read(core) == ["three"]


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
