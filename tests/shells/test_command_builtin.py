import pytest

from tests.shells.command_builtin import main

FORBIDDEN = [
    'git() { command git "$@"; }',
    "command git status",
    "x=$(command -p git status)",
    'LC_ALL=C command "$program"',
    "if true; then command ls; fi",
    "true && command /bin/ls",
    "sh -c 'command git status'",
]
ALLOWED = [
    "command -v git",
    'command eval "$lines"',
    "command export A=1",
    "echo the command did not finish",
    "# command git is avoided",
    'command = "codex"',
    "env git status",
]


@pytest.mark.parametrize("line", FORBIDDEN + ALLOWED)
def test_a_program_run_by_command_fails_the_lint(tmp_path, capsys, line):
    (tmp_path / "a.sh").write_text(f"true\n{line}\n")
    (tmp_path / "a.py").write_text(f'"""command git, in a docstring"""\nscript = {line!r}\n')
    code = main([tmp_path / "a.sh", tmp_path])
    places = [said.split(": ")[0] for said in capsys.readouterr().out.splitlines()]
    expected = [f"{tmp_path}/a.py:2", f"{tmp_path}/a.sh:2"] if line in FORBIDDEN else []
    assert (code, places) == (bool(expected), expected)


def test_a_program_that_an_f_string_fills_in_counts(tmp_path):
    (tmp_path / "a.py").write_text('script = f"cd /; command {program}"\n')
    assert main([tmp_path]) == 1
