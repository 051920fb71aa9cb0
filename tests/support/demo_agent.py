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
RULES = RULE, DASHES = "─", "╌"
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
    rows += ["", *(ink(line * width, DIM) if line in RULES else line for line in footer)]
    os.write(1, ("\x1b[H" + "\x1b[K\r\n".join(rows[-height:]) + "\x1b[J").encode())


def say(text="", style="", sign="", sign_style=""):
    transcript.append((sign, sign_style, text, style))


def show(*lines):
    footer[:] = lines
    draw()


def show_input(draft="", above=(), hint="? for shortcuts"):
    """The input box, with as many hints around it as the real CLIs have."""
    typed = draft.replace("\n", "\x1b[K\r\n  ") or ink("Try “explain this file”", DIM)
    status = f"demo-1 · {Path.cwd().name} · {4 + len(transcript) // 3}% of context"
    hints = [f"  {line}" for line in (f"⏸ manual mode on · {hint}", status)]
    show(*above, RULE, ink("❯ ", BLUE) + typed, RULE, *(ink(line, DIM) for line in hints))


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
    spinner = ink("* Working…", PINK) + ink(f" (↓ {len(transcript) * 37} tokens)", DIM)
    show_input(above=[spinner, ""], hint="esc to interrupt")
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
    say("The new column needs a migration of the dev database.", "", "● ")
    show(
        *(RULE, ink(" Bash command", BOLD), ink(" Apply the migration", DIM), ""),
        *(DASHES, " make migrate DATABASE=dev", DASHES, "", " Do you want to proceed?"),
        *(ink(" ❯ 1. Yes", BLUE), "   2. Yes, and always allow make in this project", "   3. No"),
        *("", ink(" tab to amend · esc to cancel", DIM)),
    )
    report("blocked")
    while (answer := keys()) not in ("1", "2", "3", "\r", "\x1b"):
        pass
    report("working")
    return answer in ("1", "2", "\r")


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
        show_input(draft)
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
        show_input()
        report(state)
        prompt = read_prompt()
        state = turn(prompt, "done", 1)


main()
