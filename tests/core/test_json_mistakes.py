"""A JSON file that a person wrote or pasted is refused with the cause."""

import pytest

from thurbox.cli.presets import _read_array
from thurbox.errors import UsageError
from thurbox.ops.sessions.request import parse_batch


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("```json", ".*write one JSON object a line"),
        ('{"branch": "x"}', "branch: unknown key; did you mean worktree_branch or base_branch"),
        ('{"repo-path": "x"}', "repo-path: unknown key; did you mean repo_path"),
        (
            '{"access": "readonly"}',
            "access: invalid enum value 'readonly'; use one of: .*read-only",
        ),
    ],
)
def test_a_line_of_a_batch(line, cause):
    with pytest.raises(UsageError, match=f"batch:2: {cause}"):
        parse_batch("batch", f"{{}}\n{line}\n".encode())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("```\n[]\n```", ":1: remove this Markdown fence"),
        ("[\n  # mine\n]", ":2: remove this comment"),
        ('[{"name": "a"},\n]', "comma"),
    ],
)
def test_a_list_of_roles(tmp_path, content, cause):
    (tmp_path / "roles.json").write_text(content)
    with (tmp_path / "roles.json").open("rb") as file, pytest.raises(UsageError, match=cause):
        _read_array(file)
