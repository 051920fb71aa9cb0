"""Cut what the terminal sends into keys, pastes and reports, keeping each one's own bytes."""

import re
from collections.abc import Iterator

ESC = "\x1b"
PASTE_BEGIN, PASTE_END = "\x1b[200~", "\x1b[201~"

_WHOLE = re.compile(
    r"""\x1b\[M...                                   # The mouse, in the oldest encoding.
      | \x1b\[\[[A-E]                                # F1 to F5 on the Linux console.
      | \x1b?\x1b\[(?!M|\[)[0-?]*[ -/]*[@-~]         # Some terminals put ESC first for Alt.
      | \x1b?\x1bO[0-9]*[@-~]
      | \x1b[]P][0-9>][^\x07\x1b]*(?:\x07|\x1b\\)    # A late answer to another program.
      | \x1b[^][OP\x1b]
      | [^\x1b]""",
    re.VERBOSE | re.DOTALL,
)
_UNFINISHED = re.compile(
    r"\x1b?\x1b(?:\[(?:M.{0,2}|\[|[0-?]*[ -/]*)|O[0-9]*|[]P](?:[0-9>][^\x07\x1b]*\x1b?)?)?\Z",
    re.DOTALL,
)


class Splitter:
    """Splits terminal input into whole sequences, holding back one that is unfinished."""

    def __init__(self) -> None:
        self._held = ""
        self._paste: list[str] | None = None

    @property
    def seconds_to_wait(self) -> float | None:
        """Seconds to wait for the rest of a sequence before calling `flush`, if one is open."""
        if self._paste is not None or not self._held:
            return None
        # Esc and Alt with a key look like the start of a sequence; anything longer is one.
        return 0.01 if len(self._held) <= 2 else 0.5

    def feed(self, text: str) -> Iterator[str]:
        """Yield each sequence that is now whole. A paste is one, with its opening bracket."""
        text, self._held, start = self._held + text, "", 0
        while start < len(text):
            if self._paste is not None:
                end = text.find(PASTE_END, start)
                if end < 0:
                    certain = max(start, len(text) - len(PASTE_END))
                    self._paste.append(text[start:certain])
                    self._held = text[certain:]
                    return
                pasted, self._paste = "".join(self._paste) + text[start:end], None
                start = end + len(PASTE_END)
                yield PASTE_BEGIN + pasted
            elif whole := _WHOLE.match(text, start):
                sequence = whole[0]
                if sequence.startswith(ESC * 2) and sequence[-1] not in "ABCD":
                    sequence = ESC  # Not Alt with an arrow, but Esc and then something else.
                start += len(sequence)
                if sequence == PASTE_BEGIN:
                    self._paste = []
                else:
                    yield sequence
            elif _UNFINISHED.match(text, start):
                self._held = text[start:]
                return
            else:
                key = _first_key(text[start : start + 2])
                start += len(key)
                yield key

    def flush(self) -> Iterator[str]:
        """Stop waiting, and yield what was held back as keys."""
        while self.seconds_to_wait:
            key = _first_key(self._held)
            rest, self._held = self._held[len(key) :], ""
            yield key
            yield from self.feed(rest)


def _first_key(text: str) -> str:
    return ESC if text.startswith(ESC * 2) else text[:2]
