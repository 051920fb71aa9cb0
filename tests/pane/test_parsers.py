import re
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.style import Style
from textual import events

from thurbox.tmux.frames import HistoryCapture, Mouse
from thurbox.tmux.protocol import Notice, Protocol, Reply
from thurbox.tui.driver import interpret
from thurbox.tui.pane import mouse
from thurbox.tui.pane.history import History
from thurbox.tui.pane.painter import RowPainter
from thurbox.tui.pane.rows import PLAIN, CellStyle, parse_row
from thurbox.tui.raw_keys import for_program
from thurbox.tui.sequences import PASTE_BEGIN, PASTE_END, Splitter
from thurbox.tui.textual_internals import SequenceParser

generated = settings(deadline=None, database=None, derandomize=True)
CUTS = st.lists(st.integers(0, 400))
ESCAPES = ["\x1b", "\x1b[", "\x1b]", "\x1bO", "\x1b\\", "\x07", "\x9b", "\x0e", "\t", ";", ":"]
NOISE = st.lists(
    st.sampled_from([*ESCAPES, *"mu~M<?AP", "38", "48;2", "5", "13", "27", "999999", "修"])
    | st.text(max_size=2)
).map("".join)


def pieces(whole, cuts):
    edges = [0, *sorted(cuts), len(whole) + 400]
    return [whole[start:end] for start, end in pairwise(edges)]


def block(number, lines, ending="end"):
    rows = [f"%begin 7 {number} 1", *lines, f"%{ending} 7 {number} 1"]
    return "".join(f"{row}\n" for row in rows)


FORGED = st.sampled_from(["%end 7 0 1", "%error 7 0 1", "%end 7 1 1", "%begin 7 1 1", "%exit", ""])
LINES = st.lists(FORGED | st.text(st.characters(codec="utf-8", exclude_characters="\n")))


@generated
@given(st.lists(st.tuples(LINES, st.booleans()), max_size=3), CUTS)
def test_replies_survive_any_output_and_any_chunking(replies, cuts):
    stream, expected = "", []
    for number, (lines, failed) in enumerate(replies):
        stream += block(2 * number, lines, "error" if failed else "end") + "%window-close @1\n"
        stream += block(2 * number + 1, ["s3cret"]) + "%sessions-changed\n"
        output = None if failed else "".join(f"{line}\n" for line in lines)
        expected += [Notice(["%window-close", "@1"]), Reply(output), Notice(["%sessions-changed"])]
    protocol = Protocol("s3cret")
    chunks = pieces(stream.encode(), cuts)
    assert [event for chunk in chunks for event in protocol.feed(chunk)] == expected


@generated
@given(NOISE, st.integers(1, 30), st.booleans())
def test_a_row_is_always_plain_text_of_the_panes_width(row, width, dark):
    (strip,) = RowPainter(Style(), width, dark=dark, native=False).strips([row])
    assert not re.search(r"[\x00-\x1f\x7f-\x9f]", strip.text)
    assert strip.cell_length == width


@pytest.mark.parametrize(
    ("codes", "pen"),
    [
        ("1;2;22;3", CellStyle(attributes={"italic"})),
        ("4:3;5:3", CellStyle(attributes={"underline", "overline"})),
        ("31;102", CellStyle(1, 10)),
        ("38;5;200;48;2;1;2;3;7", CellStyle(200, (1, 2, 3), {"reverse"})),
        ("58;2;1;2;3;59;97", CellStyle(15)),
        ("31;41;39;49", PLAIN),
        ("1;31;", PLAIN),
    ],
)
def test_styles_are_read_and_carry_over_to_the_next_row(codes, pen):
    assert parse_row(f"a\x1b[{codes}mb", PLAIN) == ([("a", PLAIN), ("b", pen)], pen)


@pytest.mark.parametrize(("dark", "codes"), [(True, "34"), (False, "97"), (False, "38;5;230")])
def test_text_is_legible_on_the_themes_background(dark, codes):
    (strip,) = RowPainter(Style(), 1, dark=dark, native=False).strips([f"\x1b[{codes}mx"])
    brightness = sum(next(iter(strip)).style.color.get_truecolor()) / 765
    assert brightness > 0.5 if dark else brightness < 0.4


SEQUENCES = st.sampled_from(
    ["a", "修", "\r", "\x1bb", "\x1b\r", "\x1b[A", "\x1bOP", "\x1b[13;2u", "\x1b[<0;10;20M"]
) | NOISE.filter(lambda text: PASTE_END not in text).map(lambda text: PASTE_BEGIN + text)


@generated
@given(st.lists(SEQUENCES), CUTS)
def test_input_is_cut_into_the_same_keys_however_it_arrives(sequences, cuts):
    sent = "".join(each + PASTE_END * each.startswith(PASTE_BEGIN) for each in sequences)
    splitter = Splitter()
    assert [key for chunk in pieces(sent, cuts) for key in splitter.feed(chunk)] == sequences


@generated
@given(NOISE)
def test_no_input_is_lost_or_breaks_the_driver(text):
    splitter = Splitter()
    sequences = [*splitter.feed(text), *splitter.flush()]
    assert "".join(sequences) == text
    for sequence in sequences:
        interpret(sequence, SequenceParser())
        for_program(sequence, application_cursor_keys=False)


@pytest.mark.parametrize(
    ("sequence", "name", "sent"),
    [
        ("\x1b", "escape", "\x1b"),
        ("\x1b[27;129u", "escape", "\x1b"),
        ("\x1c", "ctrl+backslash", "\x1c"),
        ("\x1b[92;5u", "ctrl+backslash", "\x1c"),
        ("\x1b[24;129~", "f12", "\x1b[24~"),
        ("\x1b\r", "alt+enter", "\x1b\r"),
        ("\x1b[13;2u", "shift+enter", "\x1b\r"),
        ("\x1b[27;5;13~", "ctrl+enter", "\x1b\r"),
        ("\x1b[57414u", "enter", "\r"),
        ("\x1b[9;2u", "shift+tab", "\x1b[Z"),
        ("\x1b[106;5u", "ctrl+j", "\n"),
        ("\x1b[1089::99;5u", "ctrl+c", "\x03"),
        ("\x1b[32;5u", "ctrl+space", "\0"),
        ("\x1b[127;3u", "alt+backspace", "\x1b\x7f"),
        ("\x1b[44:60;4u", "alt+shift+less_than_sign", "\x1b<"),
        ("\x1b[57419;129u", "up", "\x1b[A"),
        ("\x1b[P", "f1", "\x1bOP"),
        ("\x1bx", "alt+x", "\x1bx"),
        ("\x1b[57441;2u", "unknown", ""),
        ("\x1b[113;9u", "unknown", ""),
    ],
)
def test_a_key_has_a_name_for_the_dashboard_and_bytes_for_the_program(sequence, name, sent):
    assert interpret(sequence, SequenceParser()).key == name
    assert for_program(sequence, application_cursor_keys=False) == sent.encode()


@pytest.mark.parametrize("answer", ["\x1b[?62;4c", "\x1bP>|tmux 3.3a\x1b\\", "\x1b]11;rgb:d/d/d\a"])
def test_a_terminals_late_answer_is_not_typed(answer):
    assert [interpret(each, SequenceParser()) for each in Splitter().feed(answer)] == [None]


def test_the_oldest_mouse_encoding():
    release = events.MouseUp(None, 0, 0, 0, 0, 1, False, False, False)
    assert mouse.report(release, 2, 300, Mouse(clicks=True)) == b"\x1b[M##\xff"


def test_history_joins_wrapped_rows_and_maps_cells_of_wide_text():
    history = History(HistoryCapture(["ab  ", "cd  ", "", "修复x"], ["ab  cd", "", "修复x"]))
    assert history.text == "ab  cd\n\n修复x\n"
    assert [history.text[history.offset_at(x, 3)] for x in range(6)] == list("修修复复x\n")
    assert history.columns(history.find("复X".lower())[0], 3) == (2, 5)
