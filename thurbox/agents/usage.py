"""What a CLI records of tokens and quota, in the same shape for every CLI.

A CLI's package that has a `usage` module with a `METER` is counted.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

from thurbox.agents.shapes import Place

_MOST_TOKENS = 10**10


class Tokens(NamedTuple):
    """The tokens of one answer. Each is in exactly one of the four, and reasoning is output."""

    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0


class Answer(NamedTuple):
    """One answer of a model."""

    id: str  # the same in every copy, such as a fork's
    model: str
    at: int
    tokens: Tokens
    cache_write_1h: int = 0  # the part of `cache_write` that is kept for an hour, and costs more
    web_searches: int = 0
    speed: str | None = None
    own_cost_usd: float | None = None  # where the CLI knows prices that thurbox may not


class Window(NamedTuple):
    """How much of one of a subscription's limits is used."""

    minutes: int
    used_percent: float
    resets_at: int


@dataclass
class Notes:
    """What one transcript has said so far. It is kept from one reading to the next."""

    model: str | None = None
    context_tokens: int | None = None
    context_size: int | None = None
    context_percent: int | None = None  # where the CLI says so itself
    windows: list[Window] = field(default_factory=list)
    heard_at: int = 0  # when the service last answered or refused
    limited_at: int | None = None  # when a usage limit refused it, if nothing was answered since
    limited_until: int | None = None
    subagents: list[str] = field(default_factory=list)  # their conversations
    own: dict[str, Any] = field(default_factory=dict)  # whatever else its meter must remember

    def note_answer(self, answer: Answer) -> None:
        """Note an answer in the conversation itself, rather than to a subagent."""
        self.model, self.context_tokens, self.heard_at = answer.model, sum(answer.tokens), answer.at
        self.limited_at = self.limited_until = None


class Meter(ABC):
    """Reads one CLI's records of usage."""

    # A pattern for what its screen says while it means to go on by itself after a usage limit.
    own_retry_notice: str | None = None

    @abstractmethod
    def transcript(self, place: Place, conversation_id: str) -> str | None:
        """The file of JSON lines that holds a conversation's answers, if there is one yet."""

    def subagent_transcripts(self, place: Place, transcript: str, conversation: str) -> list[str]:
        """The files of subagents that can be found without reading the conversation's."""
        return []

    @abstractmethod
    def read(self, record: dict[str, Any], notes: Notes) -> Answer | None:
        """Take in one line, and return the answer that it records. A damaged one may raise."""

    def read_status(self, place: Place, support_dir: str, notes: Notes) -> None:
        """Add what the CLI reports outside its transcript."""
        return

    def account(self, place: Place) -> str | None:
        """What stands for the account, of a CLI that reports quota."""
        return None


@cache
def meter_of(adapter: str) -> Meter | None:
    """The meter of a built-in CLI, if that records its usage."""
    module = f"thurbox.agents.{adapter}.usage"
    return import_module(module).METER if adapter and find_spec(module) else None


def count(counts: dict[str, Any] | None, key: str) -> int:
    """A number from a record, or 0 if it is missing. Raises ValueError if it is no count."""
    number = (counts or {}).get(key) or 0
    if not isinstance(number, int) or not 0 <= number < _MOST_TOKENS:
        raise ValueError(f"{key} is not a count")
    return number


def epoch_ms(counts: dict[str, Any], key: str) -> int:
    """A time that a record gives in Unix seconds."""
    return count(counts, key) * 1000
