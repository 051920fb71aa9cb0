"""The demo's agent. It has no model. It plays its part of the script, and really edits files."""

import argparse
import difflib
import itertools
import re
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from thurbox.demo.records import DEFAULT_MODEL, Records
from thurbox.demo.screen import (
    BLUE,
    BOLD,
    DASHES,
    DIM,
    GREEN,
    PASTE_BEGINS,
    PASTE_ENDS,
    PINK,
    RED,
    RULE,
    Line,
    Screen,
)
from thurbox.demo.script import PARTS, Step

_ESCAPE, _UP, _DOWN = "\x1b", "\x1b[A", "\x1b[B"
_OWN_WORDS = "Type something."
_SPINNER, _FRAME_SECONDS = "·✢✳✶✻✶✳✢", 0.25
_STEP_SECONDS, _BUSY_STEP_SECONDS = 0.7, 3.0


class Interrupted(Exception):
    """The operator pressed Esc, or said no."""


class DemoAgent:
    def __init__(self, records: Records) -> None:
        self._records, self._screen = records, Screen()
        self._draft, self._is_pasting = "", False
        self._began = self._pace = 0.0

    def run(self, prompt: str | None, part: dict[str, Any] | None) -> None:
        self._screen.add(
            Line("Demo agent", BOLD, " ╭───╮  ", PINK),
            Line("It follows a script, and its tokens are made up.", DIM, " │ ◇ │  ", PINK),
            Line("Ask it anything. Say migrate to see it ask back.", DIM, " ╰───╯  ", PINK),
        )
        self._records.hook("SessionStart")
        if prompt and part:
            self._records.invent_past()
            self._turn(prompt, part["steps"], 0, part.get("forever", ()))
        elif prompt:
            self._turn(prompt, _improvised(prompt), _STEP_SECONDS)
        while True:
            self._records.status()
            prompt = self._read_prompt()
            self._turn(prompt, _improvised(prompt), _STEP_SECONDS)

    def _turn(
        self, prompt: str, steps: Sequence[Step], pace: float, forever: Iterable[Step] = ()
    ) -> None:
        self._began, self._pace = time.monotonic(), pace
        self._screen.add(Line(), Line(prompt.strip(), BOLD, "> ", BLUE))
        self._records.prompt(prompt)
        self._records.hook("UserPromptSubmit")
        self._records.status()
        try:
            for step in steps:
                self._work()
                self._play(step, is_last=step is steps[-1] and not forever)
            self._pace = _BUSY_STEP_SECONDS
            for step in itertools.cycle(forever):
                self._work()
                self._play(step, is_last=False)
        except Interrupted:
            self._screen.add(Line("Interrupted · What should I do instead?", RED, "  └  ", DIM))
            self._records.prompt("[Request interrupted by user]")
        else:
            self._show_input()
            self._records.hook("Stop")

    def _play(self, step: Step, *, is_last: bool) -> None:
        match step:
            case {"say": text}:
                self._screen.add(Line(), Line(text.strip(), "", "● "))
                self._records.reply(text.strip(), is_last=is_last)
            case {"read": name}:
                size = len(_text_of(name).splitlines())
                self._use("Read", name, {"file_path": name}, [f"Read {size} lines"])
            case {"search": word}:
                found = [str(p) for p in sorted(Path().rglob("*.py")) if word in p.read_text()]
                output = [f"Found in {name}" for name in found or ["no file"]]
                self._use("Grep", f'"{word}"', {"pattern": word}, output)
            case {"todo": items, "done": done}:
                boxes = [f"{'☒' if n < done else '☐'} {item}" for n, item in enumerate(items)]
                self._use("Todos", f"{done} of {len(items)} done", {}, boxes)
            case {"run": command, "prints": output}:
                self._run(command, output, step.get("asks"))
            case {"edit": name, "new": new}:
                self._edit(name, step.get("old", ""), new, asks="asks" in step)
            case {"question": question, "options": options}:
                self._question(question, options)

    # Tools

    def _use(self, tool: str, subject: str, given: dict[str, Any], output: Sequence[str]) -> None:
        self._begin(tool, subject, given)
        self._end(output)

    def _begin(self, tool: str, subject: str, given: dict[str, Any]) -> None:
        self._screen.add(Line(), Line(f"{tool}({subject})", BOLD, "● ", GREEN))
        self._records.call(tool, given)

    def _end(self, output: Sequence[str]) -> None:
        self._screen.add(Line("\n".join(output), DIM, "  └  ", DIM))
        self._records.result()
        self._records.hook("PostToolUse")

    def _run(self, command: str, output: str, reason: str | None) -> None:
        given = {"command": command, "description": reason or ""}
        self._begin("Bash", command, given)
        if reason:
            heading = [Line("Bash command", BOLD, " "), Line(reason, DIM, " "), Line()]
            always = f"Yes, and don't ask again for {command.split()[0]} commands"
            self._permit("Bash", given, heading, [Line(command, "", " ")], "proceed?", always)
        self._end(output.strip().split("\n"))

    def _edit(self, name: str, old: str, new: str, *, asks: bool) -> None:
        """Replace `old` in a file. With no such text, add to its end."""
        before = _text_of(name)
        after = before.replace(old, new, 1) if old and old in before else before + new
        given = {"file_path": name, "old_string": old, "new_string": new}
        self._begin("Edit", name, {"file_path": name})
        changes = _diff(before, after)
        if asks:
            heading = [Line("Edit file", BOLD, " "), Line(name, DIM, " ")]
            wish, always = f"make this edit to {Path(name).name}?", "Yes, allow all edits"
            self._permit("Edit", given, heading, changes, wish, always)
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(after, encoding="utf-8")
        added, removed = (sum(line.style == s for line in changes) for s in (GREEN, RED))
        self._end([f"{name}: +{added} -{removed}"])
        self._screen.add(*changes)

    # Dialogs

    def _permit(
        self,
        tool: str,
        given: dict[str, Any],
        heading: Sequence[Line],
        body: Sequence[Line],
        wish: str,
        always: str,
    ) -> None:
        above = [
            *heading,
            Line(DASHES),
            *body,
            Line(DASHES),
            Line(f"Do you want to {wish}", "", " "),
        ]
        if self._choose(tool, given, above, {"Yes": "", always: "", "No": ""}) == "No":
            raise Interrupted

    def _question(self, question: str, options: dict[str, str]) -> None:
        self._begin("AskUserQuestion", "1 question", {})
        above = [Line(question, BOLD, " "), Line()]
        answer = self._choose("AskUserQuestion", {}, above, {**options, _OWN_WORDS: ""})
        self._end([f"{question} → {answer}"])

    def _choose(
        self, tool: str, given: dict[str, Any], above: Sequence[Line], options: dict[str, str]
    ) -> str:
        """Show a menu, of labels and their details, until one is chosen or something is typed."""
        labels, at, has_reported = list(options), 0, False
        while True:
            box = [Line(RULE), *above]
            for number, label in enumerate(labels):
                sign = f" {'❯' if number == at else ' '} {number + 1}. "
                style = BLUE if number == at else ""
                text = self._draft if label == _OWN_WORDS and self._draft else label
                box.append(Line(text, style, sign, style))
                box += [Line(options[label], DIM, " " * len(sign))] * bool(options[label])
            self._screen.show([*box, Line(), Line("enter to select · esc to cancel", DIM, " ")])
            if not has_reported:
                self._records.hook("PermissionRequest", tool_name=tool, tool_input=given)
                has_reported = True
            key, is_field = self._screen.key(), labels[at] == _OWN_WORDS
            if key == _ESCAPE:
                raise Interrupted
            if key in (_UP, _DOWN):
                at = (at + (1 if key == _DOWN else -1)) % len(labels)
            elif is_field:
                if answer := self._type(key):
                    break
            elif key == "\r" or key in map(str, range(1, len(labels) + 1)):
                at = at if key == "\r" else int(key) - 1
                if (answer := labels[at]) != _OWN_WORDS:
                    break
        self._pace = _STEP_SECONDS
        return answer

    # The input box

    def _work(self) -> None:
        """Spin for as long as a step takes."""
        end = time.monotonic() + self._pace
        while (now := time.monotonic()) < end:
            sign = _SPINNER[int(now / _FRAME_SECONDS) % len(_SPINNER)]
            spent = f"{now - self._began:.0f}s · ↓ {(now - self._began) * 41:.0f} tokens"
            self._show_input(Line(f"Working… ({spent})", PINK, f"{sign} ", PINK))
            if (key := self._screen.key(_FRAME_SECONDS)) == _ESCAPE:
                raise Interrupted
            if key != "\r":
                self._type(key)

    def _show_input(self, spinner: Line | None = None) -> None:
        hint = "esc to interrupt" if spinner else "? for shortcuts"
        status = f"{self._records.model} · {self._records.context_percent}% of context"
        box = [Line(RULE), Line(self._draft, "", "❯ ", BLUE), Line(RULE)]
        box += [Line(f"⏸ manual mode on · {hint}", DIM, "  "), Line(status, DIM, "  ")]
        self._screen.show([spinner, Line(), *box] if spinner else box)

    def _read_prompt(self) -> str:
        while True:
            if not self._is_pasting:
                self._show_input()
            if prompt := self._type(self._screen.key()):
                return prompt

    def _type(self, key: str) -> str:
        """Put a key into the draft. Enter gives all of that."""
        if key in (PASTE_BEGINS, PASTE_ENDS):
            self._is_pasting = key == PASTE_BEGINS
        elif key == "\r" and not self._is_pasting:
            text, self._draft = self._draft.strip(), ""
            return text
        elif key in ("\r", "\n"):
            self._draft += "\n"
        elif key == "\x7f":
            self._draft = self._draft[:-1]
        elif key in ("\x03", "\x15"):
            self._draft = ""
        elif key.isprintable():
            self._draft += key
        return ""


def _improvised(prompt: str) -> list[Step]:
    """A turn for a prompt that is not in the script."""
    if "migrate" in prompt.lower():
        migrate = {"run": "make migrate", "asks": "Apply the migrations", "prints": "Up to date"}
        return [migrate, {"say": "The database is up to date."}]
    for part in PARTS.values():
        if (repair := part.get("repair")) and repair["when"] in prompt:
            return list(repair["steps"])
    name = "_".join(re.findall("[a-z]+", prompt.lower())[:4]) or "change"
    code = f'def {name}(request):\n    """To be written by a real agent."""\n    return request\n'
    return [
        {"say": "I'll look at the project first."},
        {"read": "README.md"},
        {"search": "def "},
        {"edit": f"drafts/{name}.py", "new": code},
        {"say": f"I only follow a script, so I left a start in drafts/{name}.py to review."},
    ]


def _text_of(name: str) -> str:
    return Path(name).read_text(encoding="utf-8") if Path(name).exists() else ""


def _diff(before: str, after: str) -> list[Line]:
    lines, number = [], 0
    changes = difflib.unified_diff(before.splitlines(), after.splitlines(), n=1, lineterm="")
    for change in itertools.islice(changes, 2, None):
        if hunk := re.match(r"@@ \S+ \+(\d+)", change):
            number = int(hunk[1])
            continue
        style = {"+": GREEN, "-": RED}.get(change[0], DIM)
        lines.append(Line(change[1:], style, f"{number:7} {change[0]} ", style))
        number += change[0] != "-"
    return lines


def main() -> None:
    parser = argparse.ArgumentParser()
    for option in ("--part", "--settings", "--session-id", "--resume", "--name"):
        parser.add_argument(option)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    arguments = sys.argv[1:]
    prompt = arguments[-1] if arguments[-2:-1] == ["--"] else None
    given, _ = parser.parse_known_args(arguments[:-2] if prompt else arguments)
    conversation = given.session_id or given.resume
    records = Records(given.settings, conversation, given.model, given.part or conversation)
    DemoAgent(records).run(prompt, None if given.resume else PARTS.get(given.part))


if __name__ == "__main__":
    main()
