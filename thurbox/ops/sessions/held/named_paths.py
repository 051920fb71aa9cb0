"""The paths that a command line names. In doubt, a word counts as one."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from string import Template

_NODE = "package.json package-lock.json npm-shrinkwrap.json .npmrc"
_PYTHON = "pyproject.toml setup.py setup.cfg"
_COMPOSE = (
    "Dockerfile Containerfile compose.y*ml compose.override.y*ml "
    "docker-compose.y*ml docker-compose.override.y*ml"
)
# What a program takes its orders from, without being told to.
_READ_BY = {
    "make gmake": "GNUmakefile makefile Makefile *.mk",
    "just": "justfile Justfile .justfile",
    "task": "Taskfile.y*ml taskfile.y*ml",
    "mise": "mise.toml .mise.toml mise.local.toml",
    "direnv": ".envrc",
    "npm npx": _NODE,
    "yarn": f"{_NODE} yarn.lock .yarnrc .yarnrc.yml .yarn/releases .yarn/plugins",
    "pnpm": f"{_NODE} pnpm-lock.yaml pnpm-workspace.yaml .pnpmfile.cjs",
    "bun bunx": f"{_NODE} bun.lock bun.lockb bunfig.toml",
    "deno": "deno.json deno.jsonc package.json",
    "pip pip3 pipx hatch": _PYTHON,
    "uv": f"{_PYTHON} uv.lock uv.toml",
    "poetry": f"{_PYTHON} poetry.lock poetry.toml",
    "pdm": f"{_PYTHON} pdm.lock",
    "pipenv": "Pipfile Pipfile.lock",
    "tox": f"{_PYTHON} tox.ini tox.toml",
    "nox": "noxfile.py",
    "pytest": f"{_PYTHON} pytest.ini tox.ini **/conftest.py **/test_*.py **/*_test.py",
    "pre-commit": ".pre-commit-config.yaml",
    "cargo": "**/Cargo.toml Cargo.lock **/build.rs .cargo rust-toolchain rust-toolchain.toml",
    "go": "go.mod go.work",
    "bundle": "Gemfile Gemfile.lock *.gemspec .bundle/config",
    "rake": "Rakefile",
    "composer": "composer.json composer.lock",
    "mix": "mix.exs mix.lock",
    "mvn mvnw": "pom.xml .mvn",
    "gradle gradlew": "*.gradle *.gradle.kts gradle.properties gradle/wrapper",
    "cmake": "**/CMakeLists.txt",
    "nix nix-shell nix-build": "flake.nix flake.lock shell.nix default.nix",
    "docker docker-compose podman podman-compose": _COMPOSE,
}
_FILES_OF = {name: files.split() for names, files in _READ_BY.items() for name in names.split()}
_ENTERING = ("cd", "pushd", "-C", "--directory", "--prefix", "--cwd", "--dir", "--project")
_RUN_NOTHING = ("rm", "rmdir", "mkdir", "touch", "test", "[")
_PUNCTUATION = "();<>|&`\n"
_MOST_FOLDERS = 64


def named_paths(command: str, folder: str, variables: Mapping[str, str]) -> list[str]:
    """The absolute paths and patterns that a command, run in `folder`, may take code from."""
    folders, names = [folder], []
    search_path = [entry for entry in variables.get("PATH", "").split(":") if entry]
    for words in _simple_commands(command):
        words = [_expanded(word, {**variables, "PWD": "."}) for word in words]
        words = [part for word in words for part in _halves(word)]
        for before, word in pairwise(["", *words]):
            if before in _ENTERING and not word.startswith("-"):
                entered = [posixpath.join(known, way) for known in folders for way in _ways(word)]
                folders = list(dict.fromkeys([*folders, *entered]))[:_MOST_FOLDERS]
                continue
            names += [*_ways(word), *_FILES_OF.get(posixpath.basename(word), ())]
            if before == "-m":
                names += _files_of_module(word)
            if "/" not in word:
                names += [f"{entry}/{word}" for entry in search_path]
    paths = (posixpath.normpath(posixpath.join(f, name)) for f in folders for name in names if name)
    return sorted(set(paths) - set(map(posixpath.normpath, folders)))


def _simple_commands(command: str) -> Iterator[list[str]]:
    """The words of each command that may run a file, and of the command lines quoted in it."""
    tokens = _tokens(command.replace("\\\n", ""))
    kept = []
    for before, token in pairwise(["", *tokens]):
        if token != command and re.search(rf"[\s{_PUNCTUATION}]", token) and not _is_sign(token):
            yield from _simple_commands(token)  # as in `sh -c '...'` and "$(...)"
        if before not in (">", ">>") or _is_sign(token):
            kept.append(token)
    for is_sign, group in groupby(kept, _is_sign):
        if not is_sign and (words := list(group))[0] not in _RUN_NOTHING:
            yield words


def _tokens(command: str) -> Sequence[str]:
    lexer = shlex.shlex(command, posix=True, punctuation_chars=_PUNCTUATION)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        return list(lexer)
    except ValueError:  # A lone quote, as in a comment or a here-document.
        return _tokens(re.sub(r"""['"\\]""", "", command))


def _is_sign(token: str) -> bool:
    return not token.strip(_PUNCTUATION)


def _expanded(word: str, variables: Mapping[str, str]) -> str:
    return Template(re.sub(r"^~(?=/|$)", "$HOME", word)).safe_substitute(variables)


def _halves(word: str) -> list[str]:
    """Split `--file=x`, `NAME=x`, `-Cx` and `-mx` into the option and its value."""
    if joined := re.fullmatch(r"([\w-]+)=(.+)|(-[Cfm])(.+)", word):
        return [word, *filter(None, joined.groups())]
    return [word]


def _ways(word: str) -> list[str]:
    """A word as a path. What follows `$(pwd)` or an unknown `$ROOT` may be in the folder too."""
    return [word, word.partition("/")[2]] if word.startswith(("/", "$")) else [word]


def _files_of_module(module: str) -> list[str]:
    """The files that `python -m` runs."""
    parts = module.split(".")
    packages = ["/".join(parts[:end]) for end in range(1, len(parts) + 1)]
    files = [f"{package}{end}" for package in packages for end in (".py", "/__init__.py")]
    return [f"{root}{file}" for root in ("", "src/") for file in [*files, packages[-1]]]
