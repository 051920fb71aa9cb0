"""What the demo agent tells thurbox, by the hooks and the transcript that its adapter reads."""

import json
import random
import re
import subprocess
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

ADAPTER = "claude"
DEFAULT_MODEL = "claude-sonnet-4-5"
_HOUR, _DAY = 3600, 86_400
_CONTEXT_WINDOW = 200_000


class Records:
    """The tokens in it are made up. Their prices, and all the sums, are thurbox's own work."""

    def __init__(self, settings: str, conversation: str, model: str, seed: str) -> None:
        self._settings = json.loads(Path(settings).read_bytes())
        self._conversation, self.model = conversation, model
        self._chance = random.Random(seed)
        self._context = self._chance.randrange(24_000, 110_000)
        folder = Path.home() / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(Path.cwd()))
        folder.mkdir(parents=True, exist_ok=True)
        self._transcript = folder / f"{conversation}.jsonl"

    @property
    def context_percent(self) -> int:
        return round(100 * self._context / _CONTEXT_WINDOW)

    def hook(self, event: str, **details: object) -> None:
        for group in self._settings["hooks"].get(event, ()):
            for hook in group["hooks"]:
                _feed(hook["command"], {"session_id": self._conversation, **details})

    def prompt(self, text: str) -> None:
        self._write("user", {"content": text})

    def reply(self, text: str, *, is_last: bool = False) -> None:
        self._answer([{"type": "text", "text": text}], "end_turn" if is_last else "tool_use")

    def call(self, tool: str, given: dict[str, Any]) -> None:
        self._answer([{"type": "tool_use", "name": tool, "input": given}], "tool_use")

    def result(self) -> None:
        self._write("user", {"content": [{"type": "tool_result"}]})

    def invent_past(self) -> None:
        """Add some days of earlier work, so that there is a cost to chart."""
        now, start = time.time(), self._context
        for day in range(13, -1, -1):
            self._context = 30_000
            for minute in range(self._chance.choice([0, 4, 12, 25, 40]) if day else 30, 0, -1):
                self._answer([], "tool_use", now - day * _DAY - minute * 20)
        self._context = start

    def status(self) -> None:
        hour = int(time.time()) // _HOUR * _HOUR
        limits = {
            "five_hour": {"used_percentage": 62, "resets_at": hour + 3 * _HOUR},
            "seven_day": {"used_percentage": 34, "resets_at": hour + 4 * _DAY},
        }
        context = {"used_percentage": self.context_percent}
        status = {"context_window": context, "rate_limits": limits}
        _feed(self._settings["statusLine"]["command"], status)

    def _answer(self, content: list[Any], stop: str, moment: float | None = None) -> None:
        written, output = self._chance.randrange(200, 1500), self._chance.randrange(60, 700)
        usage = {"input_tokens": 6, "output_tokens": output}
        usage |= {"cache_read_input_tokens": self._context, "cache_creation_input_tokens": written}
        # As if it had compacted, when it is nearly full.
        self._context = self._context + written if self._context < 160_000 else 40_000
        message = {"id": str(uuid.uuid4()), "model": self.model, "usage": usage}
        self._write("assistant", {**message, "content": content, "stop_reason": stop}, moment)

    def _write(self, kind: str, message: dict[str, Any], moment: float | None = None) -> None:
        when = datetime.fromtimestamp(moment or time.time(), UTC).isoformat(timespec="milliseconds")
        record = {"type": kind, "timestamp": when.replace("+00:00", "Z"), "message": message}
        with self._transcript.open("a", encoding="utf-8") as file:
            file.write(f"{json.dumps(record)}\n")


def _feed(command: str, payload: dict[str, Any]) -> None:
    subprocess.run(["sh", "-c", command], input=json.dumps(payload).encode(), capture_output=True)
