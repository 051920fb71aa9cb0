"""Running several plain commands on a host in one round trip."""

import os
import shlex
import threading
from collections.abc import Sequence
from typing import NamedTuple

from thurbox.errors import ThurboxError
from thurbox.hosts.base import Host, Result
from thurbox.hosts.shell import as_printf


class Command(NamedTuple):
    argv: Sequence[str]
    stdin: str = ""


def piped(first: Sequence[str], second: Sequence[str]) -> list[str]:
    """A command that feeds one program's output to another, on the host."""
    return ["sh", "-c", f"{shlex.join(first)} | {shlex.join(second)}"]


def run_batch(
    host: Host, *stages: Sequence[Sequence[Command]], timeout: float | None
) -> list[Result]:
    """Run every command, whether or not others fail, and give the results in the order written.

    A stage is a list of chains, and a chain is a list of commands. Stages and the commands of a
    chain run in order. On this machine, the chains of a stage run side by side.
    """
    if host.is_local:
        return [result for stage in stages for result in _side_by_side(host, stage, timeout)]
    commands = [command for stage in stages for chain in stage for command in chain]
    return _in_one_script(host, commands, timeout) if commands else []


def _side_by_side(
    host: Host, chains: Sequence[Sequence[Command]], timeout: float | None
) -> list[Result]:
    results: list[list[Result]] = [[] for _ in chains]
    errors: list[Exception] = []

    def run(number: int) -> None:
        try:
            for argv, stdin in chains[number]:
                result = host.run(argv, stdin=os.fsencode(stdin), timeout=timeout, check=False)
                results[number].append(result)
        except Exception as error:
            errors.append(error)

    # Not concurrent.futures, whose import a prompt would wait for.
    threads = [threading.Thread(target=run, args=[n]) for n in range(1, len(chains)) if chains[n]]
    for thread in threads:
        thread.start()
    if chains:
        run(0)
    for thread in threads:
        thread.join()
    if errors:
        raise errors[0]
    return [result for chain in results for result in chain]


def _in_one_script(host: Host, commands: Sequence[Command], timeout: float | None) -> list[Result]:
    mark = os.urandom(12).hex().encode()
    lines = (
        b"printf '%s' | %s; printf '%s%%d%s' $?; printf %s >&2\n"
        % (as_printf(os.fsencode(stdin)), os.fsencode(shlex.join(argv)), mark, mark, mark)
        for argv, stdin in commands
    )
    answer = host.run(["sh"], stdin=b"".join(lines), timeout=timeout, check=False)
    printed, errors = answer.stdout.split(mark), answer.stderr.split(mark)
    if len(errors) <= len(commands):
        raise ThurboxError(host.located(f"its shell stopped early: {answer.complaint[-300:]}"))
    return list(map(Result, map(int, printed[1::2]), printed[::2], errors))
