import pytest

from thurbox.git.diff import FileDiff
from thurbox.tui.diff import syntax
from thurbox.tui.diff.page import CODE, Layout, Page
from thurbox.tui.look import styled


def page_of(path, *lines):
    patch = "".join(["@@ -9 +9 @@\n", *(f" {line}\n" for line in lines)])
    return Page(FileDiff(path, "modified", patch=patch))


@pytest.mark.parametrize(
    ("line", "rows"),
    [
        ("one two three four", ["one two ", "three four"]),
        ("a " + "x" * 12, ["a xxxxxxxx", "xxxx"]),
        ("修复修复修复 ok", ["修复修复修", "复 ok"]),
    ],
)
def test_long_lines_wrap_at_spaces_where_they_can(line, rows):
    cells = (r.cells[0] for r in page_of("a", line).rows(Layout(17, False)) if r.kind == CODE)
    assert [line[cell.start : cell.end] for cell in cells] == rows


@pytest.mark.parametrize(
    ("path", "lines"),
    [
        ("a.py", ["the end of a docstring.", '"""', "return 1"]),
        ("a.py", ["def f():", '    """', '    Whole."""', "return 1"]),
        ("a.c", [" * it's the end", " */", "return 1;"]),
    ],
)
def test_code_after_a_string_or_comment_is_coloured_as_code(path, lines):
    page = page_of(path, *lines)
    spans = dict(syntax._coloured(page, range(len(page.lines)), syntax._lexer(path)))
    assert spans[len(lines)][0][1] == styled.ACCENT
