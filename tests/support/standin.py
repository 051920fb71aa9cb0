"""A stand-in coding agent: a prompt, turns and dialogs, with no model behind it.

Each prompt is appended to ~/standin/SESSION.turns, and every byte of input to SESSION.input.
Its first word can script the turn:

    sh COMMAND    run it           ask           show a permission menu, and wait for 1 or 2
    hold FILE     work until FILE exists         exit CODE     end the program
"""

import argparse
import json
import os
import select
import subprocess
import sys
import termios
import time
import tty

PASTE_BEGIN, PASTE_END = b"\x1b[200~", b"\x1b[201~"
NEWLINES = (b"\n", b"\x1b\r", b"\x1b[13;2u", b"\x1b[27;2;13~")

parser = argparse.ArgumentParser()
parser.add_argument("--signals", action="store_true", help="report by `session signal`")
parser.add_argument("--hook", nargs=2, metavar=("SCRIPT", "JOURNAL"), help="or by thurbox's hook")
parser.add_argument("--asleep-until", metavar="FILE", help="drop input until this exists")
parser.add_argument("--trust", action="store_true", help="ask about the folder first")
parser.add_argument("--slow-paste", action="store_true", help="Enter glued to a paste is a newline")
parser.add_argument("--session-id")
parser.add_argument("--resume")
parser.add_argument("prompt", nargs="?")
options, extra_args = parser.parse_known_args()
folder = os.path.expanduser("~/standin")
log_stem = f"{folder}/{os.environ.get('THURBOX_SESSION', 'none')}"


def log(suffix, content):
    with open(f"{log_stem}.{suffix}", "ab") as file:
        file.write(content)


def say(text):
    os.write(1, text.replace("\n", "\r\n").encode())


def signal(state):
    if options.hook:
        script, journal = options.hook
        edge = {"working": "prompt", "idle": "start"}.get(state, state)
        environment = {**os.environ, "THURBOX_JOURNAL": journal}
        # "-" stands for an agent with no adapter.
        subprocess.run(["sh", script, "-", edge, "session_id"], input=b"{}", env=environment)
    elif options.signals:
        command = ["thurbox-cli", "session", "signal", "--state", state]
        subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)


def read():
    data = os.read(0, 65536)
    if not data:
        sys.exit()
    log("input", data)
    return data


def menu(question):
    say(f"{question}\n\x1b[36m❯ 1. Yes\x1b[0m\n  2. No\n")
    signal("blocked")
    while (answer := read().strip(b"\r")) not in (b"1", b"2", b""):
        pass
    return answer != b"2"


def wait_for_file(path):
    while not os.path.exists(path):
        time.sleep(0.01)


def take_turn(text):
    log("turns", json.dumps(text).encode() + b"\n")
    signal("working")
    verb, _, rest = text.strip().partition(" ")
    if verb == "exit":
        sys.exit(int(rest or 0))
    if verb == "sh":
        done = subprocess.run(["sh", "-c", rest], stdin=subprocess.DEVNULL, capture_output=True)
        say((done.stdout + done.stderr).decode(errors="replace"))
    elif verb == "hold":
        wait_for_file(rest)
    elif verb == "ask":
        say("allowed\n" if menu("Allow this command?") else "denied\n")
        signal("working")
    say(f"\x1b[32m●\x1b[0m reply: {' / '.join(text.strip().splitlines())[:200]}\n> ")
    signal("done")


def prompts():
    """Yield each prompt as the user submits it."""
    pending, draft, just_pasted = b"", b"", False
    while True:
        if not pending or (pending.startswith(PASTE_BEGIN) and PASTE_END not in pending):
            if just_pasted and not pending:
                just_pasted = bool(select.select([0], [], [], 0.03)[0])
            pending += read()
            continue
        newline = next((key for key in NEWLINES if pending.startswith(key)), None)
        added, pasted = b"", pending.startswith(PASTE_BEGIN)
        if pasted:
            added, _, pending = pending[len(PASTE_BEGIN) :].partition(PASTE_END)
            added = added.replace(b"\r", b"\n")
        elif newline:
            added, pending = b"\n", pending[len(newline) :]
        else:
            key, pending = pending[:1], pending[1:]
            if key == b"\r" and just_pasted:
                added = b"\n"
            elif key == b"\r":
                say("\n")
                yield draft.decode(errors="replace")
                draft = b""
            elif key == b"\x15":
                draft = b""
                say("\r\x1b[K> ")
            elif key == b"\x7f" and draft:
                draft = draft[:-1]
                say("\b \b")
            elif key == b"\x04":
                return
            elif key >= b" ":
                added = key
        just_pasted = pasted and options.slow_paste
        draft += added
        os.write(1, added[-2000:].replace(b"\n", b"\r\n  "))


def main():
    os.makedirs(folder, exist_ok=True)
    launch = {"argv": sys.argv[1:], "cwd": os.getcwd(), "env": dict(os.environ)}
    log("launches", json.dumps(launch).encode() + b"\n")
    tty.setraw(0, termios.TCSANOW)
    if options.asleep_until:
        wait_for_file(options.asleep_until)
        termios.tcflush(0, termios.TCIFLUSH)
    if options.trust and not menu("Do you trust this folder?"):
        sys.exit(1)
    say(f"\x1b[?2004h\x1b[1mstand-in ready\x1b[0m {' '.join(extra_args)}\n> ")
    if options.prompt is None:
        signal("idle")
    else:
        say(f"{options.prompt[:200]}\n")
        take_turn(options.prompt)
    for text in prompts():
        take_turn(text)


main()
