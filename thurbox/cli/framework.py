"""What all verbs share: lazy loading, the format flags, the core, and common kinds of argument."""

from __future__ import annotations

import codecs
import os
import re
import signal
import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from itertools import takewhile
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from thurbox.cli.output import choose_format, size
from thurbox.errors import ThurboxError

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

    from thurbox.ops.core import Core
    from thurbox.store.sessions import Session

MIB = 1024 * 1024

_FORMATS = [
    click.Option([f"--{name}"], is_flag=True, expose_value=False, callback=choose_format, help=help)
    for name, help in (
        ("json", "Print JSON."),
        ("pretty", "Print indented JSON."),
        ("text", "Print for a person."),
    )
]
_SYNONYMS = (
    ("get", "show", "info", "status"),
    ("list", "ls"),
    ("delete", "remove", "rm"),
    ("create", "add", "new"),
    ("edit", "update"),
)
_core: Core | None = None


class Verb(click.Command):
    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*super().get_params(ctx), *_FORMATS]

    def get_short_help_str(self, limit: int = 45) -> str:
        """The whole first sentence, on two lines if need be."""
        return super().get_short_help_str(sys.maxsize)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Not an option of click's, which would find it in any "- text with an h".
        args = ["--help"] if args[:1] == ["-h"] else args
        if any(isinstance(p, click.Argument) and isinstance(p.type, Text) for p in self.params):
            ctx.ignore_unknown_options = True  # Text may well start with a dash.
        if ctx.ignore_unknown_options and not ctx.resilient_parsing:
            self._refuse_misspelt_options(ctx, args)
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            takes_a_command = any(p.nargs == -1 and p.type is not REF for p in self.params)
            if not error.possibilities and takes_a_command:
                advice = "Put -- before a command that has options of its own."
                raise click.UsageError(f"{error.message} {advice}", ctx) from None
            raise

    def _refuse_misspelt_options(self, ctx: click.Context, args: list[str]) -> None:
        known = {name for param in self.get_params(ctx) for name in param.opts}
        for word in takewhile("--".__ne__, args):
            if re.fullmatch(r"-h|--\w[\w=-]*", word) and word.partition("=")[0] not in known:
                raise click.UsageError(
                    f"No such option {word}. As text, it needs -- before it", ctx
                )


class Group(Verb, click.Group):
    """`lazy` maps a command's name to the module, beside this one, that defines it."""

    command_class = Verb
    group_class = type

    def __init__(self, *args: Any, lazy: Mapping[str, str] | None = None, **options: Any) -> None:
        super().__init__(*args, **options)
        self._lazy = lazy or {}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self._lazy, *self.commands]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._lazy:
            return self.commands.get(cmd_name)
        members = vars(import_module(f"thurbox.cli.{self._lazy[cmd_name]}")).values()
        return next(m for m in members if isinstance(m, click.Command) and m.name == cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        word, known = args[0], self.list_commands(ctx)
        if word in known or word.startswith("-") or ctx.resilient_parsing:
            return super().resolve_command(ctx, args)
        if word == "help":
            ctx.exit(self.main([*args[1:], "--help"], ctx.command_path, standalone_mode=False))
        from difflib import get_close_matches

        alike = [name for words in _SYNONYMS if word in words for name in words if name in known]
        meant = alike or get_close_matches(word, known, 1)
        advice = f"Did you mean {meant[0]!r}?" if meant else f"There are: {', '.join(known)}."
        raise click.UsageError(f"No such command {word!r}. {advice}", ctx)


def verb(name: str | None = None, **options: Any) -> Callable[[Callable[..., Any]], Verb]:
    return click.command(name, cls=Verb, **options)


def core() -> Core:
    """Opened on first use, so that `--help` and `doctor` work whatever state the store is in."""
    global _core
    if _core is None:
        from thurbox.ops.core import Core

        _core = Core()
        if os.isatty(0):
            _core.terminal = lambda program: program()
    return _core


def opened_core() -> Core | None:
    return _core


def find(ref: str, *, deleted: bool = False) -> Session:
    from thurbox.ops.refs import find_session

    core()
    return find_session(ref, deleted=deleted)


def outlive_the_pane() -> None:
    """For a verb that may end the session it is called from. Run by `exec`, it leads that pane,
    and so cannot leave the group that is hung up on."""
    if core().caller_id:
        signal.signal(signal.SIGHUP, lambda *_: None)


def read_file(file: BinaryIO, limit: int, advice: str = "") -> bytes:
    """All of a file or a pipe, which may well be endless."""
    if len(content := file.read(limit + 1)) > limit:
        name = "standard input" if file is sys.stdin.buffer else file.name
        raise ThurboxError(f"{name} is over the limit of {size(limit)}{advice}")
    return content


def read_text_file(file: BinaryIO, limit: int, advice: str = "") -> bytes:
    """Without the byte order mark that some editors write."""
    return read_file(file, limit + len(codecs.BOM_UTF8), advice).removeprefix(codecs.BOM_UTF8)


class _Id(click.ParamType[int]):
    name = "integer"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        if not re.fullmatch(r"[0-9]{1,18}", str(value)):
            self.fail(f"{value!r} is not a whole number from 0 up.", param, ctx)
        return int(value)


class _Ref(click.ParamType[str]):
    name = "ref"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if not value:  # An unset variable, which must not come to mean "all" or "none".
            self.fail("it is empty; name a session.", param, ctx)
        return str(value)

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        from click.shell_completion import CompletionItem

        from thurbox.ops.refs import live_sessions

        core()
        return [CompletionItem(s.name) for s in live_sessions() if s.name.startswith(incomplete)]


class Text(click.ParamType[str]):
    name = "text"

    def __init__(self, limit: int = MIB) -> None:
        self._limit = limit

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if value != "-":
            return str(value)
        advice = "; put the text in a file, and name that"
        return read_text_file(sys.stdin.buffer, self._limit, advice).decode()


class _Duration(click.ParamType[int]):
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        from thurbox.ops.times import parse_duration

        return parse_duration(value)


class _Seconds(click.ParamType[float]):
    name = "seconds"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        try:
            seconds = float(value)
        except ValueError:
            return DURATION.convert(value, param, ctx) / 1000
        if not seconds >= 0:  # Not "< 0", which nan would pass.
            self.fail(f"{value} is not a number of seconds.", param, ctx)
        return seconds


ID, REF, TEXT, DURATION, SECONDS = _Id(), _Ref(), Text(), _Duration(), _Seconds()
