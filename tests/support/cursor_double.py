"""Behaves as cursor-agent is reported to. It shows what thurbox assumes, not what Cursor does.

The prompts SLOW, ASK and FAIL make it work until Ctrl+C, ask for approval, and die of an error.
"""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
import tty
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--resume", required=True)
parser.add_argument("--trust", action="store_true")
parser.add_argument("prompt", nargs="?")
args = parser.parse_args()

root, cwd = Path.home() / ".cursor", os.getcwd()
chat = root / "chats" / hashlib.md5(cwd.encode()).hexdigest() / args.resume
project = root / "projects" / re.sub(r"\W+", "-", cwd).strip("-")
transcript = project / f"agent-transcripts/{args.resume}/{args.resume}.jsonl"
shown = [transcript.read_text()] if transcript.exists() else []

PLACEHOLDER = "\x1b[7mA\x1b[0;2mdd a follow-up\x1b[0m"
APPROVAL = " Run this command?\n  → Run (once) (y)\n    Skip (esc or n)"


def save(path, record, mode="a"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open(mode) as file:
        print(json.dumps(record), file=file)


def draw(bottom):
    text = "\n".join([*shown, "", bottom]).replace("\n", "\r\n")
    print(f"\x1b[H\x1b[2J{text}", end="", flush=True)


def draw_input(text):
    draw(f"  → {text}\n\n  Auto · 7%\n  {cwd}")


def hook(event, **fields):
    file = root / "hooks.json"
    for entry in json.loads(file.read_text())["hooks"].get(event, []) if file.exists() else []:
        payload = json.dumps({"conversation_id": args.resume, **fields})
        subprocess.run(entry["command"], shell=True, input=payload, text=True)


def say(role, text):
    save(transcript, {"role": role, "message": {"content": [{"type": "text", "text": text}]}})
    shown.append(f"  {text}")


def turn(prompt):
    save(chat / "store.db", "")
    if prompt.startswith("/rename "):
        return save(chat / "meta.json", {"title": prompt[8:], "updatedAtMs": 5}, "w")
    draw_input(f"{PLACEHOLDER}          ctrl+c to stop")
    say("user", prompt)
    hook("beforeSubmitPrompt")
    if prompt == "ASK":
        draw(APPROVAL)
    if prompt in ("ASK", "SLOW") and sys.stdin.read(1) != "y":
        return hook("stop", status="aborted")
    if prompt == "FAIL":
        save(transcript, {"type": "turn_ended", "status": "error", "error": "Usage limit reached"})
        return hook("stop", status="error")
    say("assistant", f"echo: {prompt}")
    return hook("stop", status="completed")


tty.setraw(0)
if not (args.trust or (project / ".workspace-trusted").exists()):
    draw("Workspace Trust Required\n  ▶ [a] Trust this workspace\n    [q] Quit")
    sys.stdin.read(1)
save(project / ".workspace-trusted", {"workspacePath": cwd}, "w")
hook("sessionStart")
if args.prompt:
    turn(args.prompt.strip())
typed = ""
while True:
    draw_input(typed or PLACEHOLDER)
    if (key := sys.stdin.read(1)) in ("", "\x04"):
        break
    if key in "\r\n":
        turn(typed.strip())
    typed = "" if key in "\r\n" else typed + key
