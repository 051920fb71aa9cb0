"""`command_builtin.py PATH...` fails if a .sh file or a Python string runs `command PROGRAM`.

In macOS's sh, bash 3.2, that replaces a background subshell, so that what follows never runs. No
shell on Linux does the same, so no test would notice. A folder stands for its Python files.
"""

import ast
import re
import sys
from pathlib import Path

_USE = re.compile(
    r"""
    (?: ^ | [;&|(){`!] | -c \s+ ['"] | \b (?: if|then|elif|else|while|until|do ) \s )  # a start
    [ \t]* (?: \w+=\S* [ \t]+ )*                                                      # variables
    command [ \t]+
    (?! -[vV]\b | eval\b | export\b )                                           # no program runs
    (?! TEXT\b )                                                                # a column in SQL
    [-\w"'$/.~]
    """,
    re.VERBOSE,
)


def lines_of_sh(source):
    return enumerate(source.splitlines(), 1)


def lines_of_strings(source):
    """Each line of each string, but not of docstrings. What an f-string fills in reads as $x."""
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.JoinedStr):
            text = "".join(p.value if isinstance(p, ast.Constant) else "$x" for p in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
            text = node.value if isinstance(node.value, str) else node.value.decode("latin-1")
        else:
            continue
        if node not in docstrings:
            yield from enumerate(text.splitlines(), node.lineno)


def uses(path):
    read = lines_of_strings if path.suffix == ".py" else lines_of_sh
    return {
        f"{path}:{number}"
        for number, line in read(path.read_text("utf-8"))
        if not line.lstrip().startswith("#") and _USE.search(line)
    }


def main(arguments):
    paths = map(Path, arguments)
    files = [file for path in paths for file in (path.rglob("*.py") if path.is_dir() else [path])]
    found = sorted(use for file in files for use in uses(file))
    for use in found:
        print(f"{use}: `command PROGRAM` breaks under macOS's sh; write `env PROGRAM`")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
