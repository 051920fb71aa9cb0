"""The agent of `make demo`. It has no model: each turn is a script that really edits files."""

import argparse
import itertools
import os
import re
import select
import signal
import subprocess
import sys
import textwrap
import tty
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--ending", choices=["done", "ask", "never", "crash"], default="done")
parser.add_argument("--file", default="NOTES.md")
parser.add_argument("--lines", type=int, default=6)
parser.add_argument("prompt", nargs="?")
options = parser.parse_args()

BOLD, DIM, RED, GREEN, YELLOW, BLUE, PINK = "1", "90", "31", "32", "33", "34", "35"
transcript = []  # of (sign, its style, text, its style)
footer = []


def ink(text, style):
    return f"\x1b[{style}m{text}\x1b[0m" if style else text


def draw(*_):
    width, height = os.get_terminal_size()
    rows = []
    for sign, sign_style, text, style in transcript[-height:]:
        wrapped = textwrap.wrap(text, max(width - len(sign) - 1, 8), drop_whitespace=True) or [""]
        signs = [ink(sign, sign_style), *[" " * len(sign)] * len(wrapped)]
        rows += [sign + ink(line, style) for sign, line in zip(signs, wrapped, strict=False)]
    rows += ["", ink("─" * width, DIM), *footer]
    os.write(1, ("\x1b[H" + "\x1b[K\r\n".join(rows[-height:]) + "\x1b[J").encode())


def say(text="", style="", sign="", sign_style=""):
    transcript.append((sign, sign_style, text, style))


def show(*lines):
    footer[:] = lines
    draw()


def report(state):
    command = ["thurbox-cli", "session", "signal", "--state", state]
    subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)


def keys(timeout=None):
    if not select.select([0], [], [], timeout)[0]:
        return ""
    return os.read(0, 65536).decode(errors="replace") or sys.exit()


def step(tool, subject, result, pause):
    """Returns whether the operator interrupted it."""
    say()
    say(f"{tool} {subject}", BOLD, "● ", GREEN)
    say(result, DIM, "  └ ", DIM)
    show(ink("* Working…", PINK) + ink("  Esc to interrupt", DIM))
    return keys(pause) == "\x1b"


def edit(prompt):
    name = "_".join(re.findall(r"[a-z]+", prompt.lower())[:3]) or "change"
    added = [f"def {name}(request):", "    with store.transaction():"]
    added += ["        record = store.load(request.id)", "        return record.apply(request)"]
    added += [f"# step {number}" for number in range(options.lines - len(added))]
    path = Path(options.file)
    old = path.read_text().splitlines() if path.exists() else []
    cut = min(len(old), options.lines // 4)
    path.write_text("\n".join([*old[cut:], *added, ""]))
    step("Edit", options.file, f"Added {len(added)} lines, removed {cut}", 0)
    for line in old[: min(cut, 2)]:
        say(line, RED, "    - ", RED)
    for line in added[:4]:
        say(line, GREEN, "    + ", GREEN)


def permitted():
    say()
    say("Run `make migrate` on the dev database?", BOLD, "● ", YELLOW)
    show(ink("❯ 1. Yes", BLUE), "  2. No, and tell me what to do")
    report("blocked")
    while (answer := keys()) not in ("1", "2", "\r", "\x1b"):
        pass
    report("working")
    return answer in ("1", "\r")


def turn(prompt, ending, pause):
    ending = "ask" if "migrate" in prompt else ending
    say()
    for line in prompt.splitlines():
        say(line, BOLD, "> ", BLUE)
    report("working")
    if step("Read", options.file, "Read 40 lines", pause):
        return "idle"
    step("Search", '"store.load"', "Found 7 matches in 3 files", pause)
    edit(prompt)
    if ending == "crash":
        say("error: the test database is not running", RED)
        show()
        sys.exit(1)
    if ending == "ask" and not permitted():
        return "idle"
    for number in itertools.count(1) if ending == "never" else [1]:
        result = f"{17 + 6 * number} passed in 1.{number % 9}s"
        if step("Run", "pytest -q", result, 4 if ending == "never" else pause):
            return "idle"
    say()
    say(f"Done. The change is in {options.file}, and the tests pass.", "", "● ")
    return "done"


def read_prompt():
    draft, pasting = "", False
    while True:
        show(ink("> ", BLUE) + draft.replace("\n", "\x1b[K\r\n  "))
        for key in re.findall(r"\x1b\[[\d;]*.|.", keys(), re.DOTALL):
            if key in ("\x1b[200~", "\x1b[201~"):
                pasting = key == "\x1b[200~"
            elif key == "\r" and not pasting and draft.strip():
                return draft
            elif key in "\r\n":
                draft += "\n" * bool(draft)
            elif key == "\x7f":
                draft = draft[:-1]
            elif key in "\x03\x15":
                draft = ""
            elif key.isprintable():
                draft += key


def main():
    tty.setraw(0)
    os.write(1, b"\x1b[?2004h")
    signal.signal(signal.SIGWINCH, draw)
    say("Demo agent", BOLD, "◇ ", PINK)
    say("It follows a script. Ask it anything; say migrate to see it ask back.", DIM, "  ")
    state = turn(options.prompt, options.ending, 0) if options.prompt else "idle"
    while True:
        show(ink("> ", BLUE))
        report(state)
        prompt = read_prompt()
        state = turn(prompt, "done", 1)


main()
