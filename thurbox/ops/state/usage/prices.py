"""Pricing answers by `genai-prices`, in a short-lived process.

Its tables take 30 MiB, which a dashboard would never give back.
"""

import json
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, Self

from thurbox.agents.usage import Answer
from thurbox.errors import ThurboxError
from thurbox.store.usage import NANODOLLARS

_PROGRAM = (sys.executable, "-Pm", "thurbox.ops.state.usage.price_list")


class Price(NamedTuple):
    nanodollars: int | None
    context_size: int | None


class Prices:
    """Prices answers. Its process starts with the first, and ends with the `with` block."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def of(self, answers: Sequence[Answer]) -> list[Price]:
        if not answers:
            return []
        pipe = subprocess.PIPE
        self._process = self._process or subprocess.Popen(
            _PROGRAM, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, cwd="/"
        )
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(json.dumps(list(map(_question, answers))).encode() + b"\n")
        self._process.stdin.flush()
        if not (reply := self._process.stdout.readline()):
            raise ThurboxError("genai-prices did not answer; install thurbox again")
        return [
            Price(round(answer.own_cost_usd * NANODOLLARS) if answer.own_cost_usd else cost, size)
            for answer, (cost, size) in zip(answers, json.loads(reply), strict=True)
        ]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()


@cache
def price_list_version() -> str:
    from importlib.metadata import version

    return version("genai-prices")


def _question(answer: Answer) -> list[object]:
    tokens = answer.tokens
    counts = {
        # To genai-prices, what is cached is a part of the input.
        "input_tokens": tokens.input + tokens.cache_read + tokens.cache_write,
        "output_tokens": tokens.output,
        "cache_read_tokens": tokens.cache_read,
        "cache_write_tokens": tokens.cache_write,
        "cache_write_1h_tokens": answer.cache_write_1h,
        "web_searches": answer.web_searches,
    }
    return [answer.model, answer.at, answer.speed, {k: n for k, n in counts.items() if n}]
