"""The agent of the soak. It prints all the time, and each prompt is a turn with hooks."""

import itertools
import json
import os
import select
import subprocess
import sys
import tty

LINE_SECONDS = 0.5
LINES_IN_A_TURN = 2
CONVERSATION = next(b for a, b in itertools.pairwise(sys.argv) if a in ("--session-id", "--resume"))


def hook(edge):
    """Report an edge as Claude Code does: in its status file, and to the hook."""
    folder = os.path.expanduser("~/.claude/sessions")
    os.makedirs(folder, exist_ok=True)
    with open(f"{folder}/{os.getpid()}.json", "w") as file:
        status = "busy" if edge == "prompt" else "idle"
        json.dump({"status": status, "sessionId": CONVERSATION}, file)
    command = ["sh", os.environ["THURBOX_HOOK"], "claude", edge, "session_id"]
    subprocess.run(command, input=b"{}")


def line(number):
    return f"\x1b[32m●\x1b[0m line {number:9} of an agent that is at work\r\n".encode()


def main():
    tty.setraw(0)
    hook("start")
    turn_ends_at = None
    for number in itertools.count():
        if not select.select([0], [], [], LINE_SECONDS)[0]:
            os.write(1, line(number))
        elif b"\r" in os.read(0, 1 << 16):
            hook("prompt")
            with open("notes", "w") as file:
                file.write(f"{number}\n")
            turn_ends_at = number + LINES_IN_A_TURN
        if number == turn_ends_at:
            hook("done")


main()
