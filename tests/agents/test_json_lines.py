import pytest

from thurbox.agents import json_lines
from thurbox.agents.json_lines import Cursor, read_on


@pytest.fixture
def read(world, monkeypatch):
    """Write a file, and return what it has gained since the last call."""
    monkeypatch.setattr(json_lines, "STEP_BYTES", 300)
    monkeypatch.setattr(json_lines, "MAX_LINE_BYTES", 1000)
    path, cursors = world.root / "lines", [Cursor()]

    def read(content):
        path.write_bytes(content)
        steps = list(read_on(world.local.host, str(path), cursors[-1]))
        cursors.extend(step.cursor for step in steps)
        return [line for s in steps for line in s.lines], sum(s.too_long for s in steps)

    return read


def test_each_line_is_read_once_and_only_when_it_is_whole(read):
    long = b"x" * 700
    assert read(b"a\n" + long + b"\nb") == ([b"a", long], 0)
    assert read(b"a\n" + long + b"\nbc\n") == ([b"bc"], 0)
    assert read(b"a\n" + long + b"\nbc\n") == ([], 0)


def test_a_huge_line_costs_only_itself(read):
    content = b"a\n" + b"x" * 5000 + b"\nb\n"
    assert read(content) == ([b"a", b"b"], 1)
    assert read(content + b"c\n") == ([b"c"], 0)


@pytest.mark.parametrize("rewritten", [b"c\n", b"c\nd\ne\n"])
def test_a_rewritten_file_is_read_from_its_start(read, rewritten):
    read(b"a\nb\n")
    assert read(rewritten) == (rewritten.split(), 0)
