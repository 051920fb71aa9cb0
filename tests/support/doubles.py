"""Command doubles of Claude Code and Codex: their flags, hooks, titles, files and input box.

`install(world, "claude")` puts one on PATH. A prompt's first word scripts its turn:

    SLOW      work until Esc          RUN COMMAND   ask to run it; 1, Enter or Esc answers
    FAIL      die of an API error     SAY TEXT      print it, with \\n as a line break
    HOLD FILE work until FILE exists
    AGENT FILE  (Claude Code) stop, while a subagent works in the background until FILE exists
"""

import argparse
import json
import os
import re
import select
import shlex
import signal
import subprocess
import sys
import time
import tomllib
import tty
import uuid
from pathlib import Path

SHIFT_TAB = "\x1b[Z"
BORDER = "─" * 60
KEY = re.compile(r"\x1b\[200~(.*?)\x1b\[201~|(?!\x1b\[200~)(\x1b\[Z|.)", re.DOTALL)
EQUIPPING = {
    "claude": (
        *("--permission-mode", "--allowedTools", "--disallowedTools", "--tools", "--mcp-config"),
        *("--append-system-prompt", "--system-prompt-snapshot", "--plugin-dir"),
    ),
    "codex": ("--sandbox", "--ask-for-approval"),
}
SKIPPING = {
    "claude": "--dangerously-skip-permissions",
    "codex": "--dangerously-bypass-approvals-and-sandbox",
}


def install(world, name):
    command = shlex.join([sys.executable, "-IS", __file__, name])
    (world.bin / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    (world.bin / name).chmod(0o755)


def append(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(r, separators=(",", ":")) + "\n" for r in records)


def stamp():
    return time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime())


def write(text):
    os.write(1, text.replace("\n", "\r\n").encode())


class Double:
    name = None
    pending = ""

    def key(self, timeout=None):
        """One key, or the text of one paste."""
        while not (found := KEY.match(self.pending)):
            if not select.select([0], [], [], timeout)[0]:
                return None
            self.pending += os.read(0, 1 << 20).decode(errors="replace") or sys.exit()
        self.pending = self.pending[found.end() :]
        return found[2] or found[1].replace("\r", "\n")

    def hook(self, event, **fields):
        payload = json.dumps({"session_id": self.id, "hook_event_name": event, **fields})
        for group in self.hooks.get(event, []):
            for hook in group["hooks"]:
                subprocess.run(hook["command"], shell=True, input=payload.encode())

    def draw(self, said="", draft=""):
        """Replace the input box with what was said, and draw it again below."""
        lines = "".join(f"  {line[-100:]}\n" for line in said.splitlines())
        typed = draft[-50:].replace("\n", " ") or "\x1b[2mAsk anything\x1b[0m"
        write(f"\r\x1b[J{lines}{BORDER}\n{self.marker} {typed}\n{BORDER}\x1b[2A")

    def turn(self, text):
        self.begin(text)
        self.hook("UserPromptSubmit", prompt=text)
        self.show("working")
        self.draw(f"> {text}")
        verb, _, rest = text.partition(" ")
        ending, reply = "done", rest.replace("\\n", "\n") if verb == "SAY" else f"echo: {text}"
        if verb == "AGENT":
            tasks = [{"id": "b1", "type": "shell"}, {"id": "a1", "type": "subagent"}]
            self.hook("Stop", background_tasks=tasks)
            self.draw("waiting for a subagent")
        while verb in ("SLOW", "HOLD", "AGENT") and ending == "done" and not os.path.exists(rest):
            ending = "interrupted" if self.key(0.02) == "\x1b" else ending
        if verb == "AGENT":
            self.hook("UserPromptSubmit", prompt="<task-notification>")
        if verb == "RUN":
            self.hook("PermissionRequest", tool_name="Bash", tool_input={"command": rest})
            write("\r\x1b[J" + self.dialog(rest.split("\n")))
            self.show("blocked")
            while (answer := self.key()) not in ("\r", "1", "\x1b"):
                pass
            self.show("working")
            if answer != "\x1b":
                subprocess.run(rest, shell=True, capture_output=True)
                self.hook("PostToolUse")
            else:
                ending = "interrupted"
        ending = "failed" if verb == "FAIL" else ending
        self.name = self.name or self.rename(f"About {text[:30]}", "auto")
        self.end(ending, reply)
        self.draw(reply if ending == "done" else ending)
        self.show("idle")

    def run(self, prompt):
        tty.setraw(0)
        write("\x1b[?2004h")
        self.opened()
        self.draw(f"conversation {self.id}")
        self.show("idle")
        if prompt:
            self.turn(prompt.strip())
        draft = ""
        while True:
            key = self.key()
            if key == SHIFT_TAB:
                self.draw(self.next_mode(), draft)
                continue
            if key != "\r":
                draft = "" if key == "\x15" else draft + key
                self.draw(draft=draft)
                continue
            text, draft = draft.strip(), ""
            verb, _, rest = text.partition(" ")
            if verb in ("/exit", "/quit"):
                return
            if verb == "/clear":
                self.id, self.name = str(uuid.uuid4()), None
                self.opened()
            elif verb == "/rename":
                self.name = self.rename(rest, "user")
            elif verb == "/model":
                self.draw(self.set_model(rest))
            elif text:
                self.turn(text)
            self.draw()
            self.show("idle")


class Claude(Double):
    marker = "❯"

    def __init__(self, parser):
        for flag in ("--session-id", "--resume", "--settings", "--name"):
            parser.add_argument(flag)
        for flag in ("--fork-session", "--allow-dangerously-skip-permissions"):
            parser.add_argument(flag, action="store_true")
        options = parser.parse_args(sys.argv[2:])
        self.home = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
        self.id, self.name = options.session_id or options.resume or str(uuid.uuid4()), options.name
        self.hooks, self.inherited = {}, []
        for path in filter(os.path.exists, [self.home / "settings.json", options.settings or ""]):
            for event, groups in json.loads(Path(path).read_text()).get("hooks", {}).items():
                self.hooks.setdefault(event, []).extend(groups)
        if options.session_id and self.saved(self.id):
            sys.exit(f"Error: Session ID {self.id} is already in use.")
        if options.resume and not self.saved(options.resume):
            sys.exit(f"No conversation found with session ID: {options.resume}")
        if options.fork_session:
            self.inherited = [*map(json.loads, self.saved(options.resume).open())]
        self.mode = options.permission_mode or "default"
        if options.dangerously_skip_permissions:
            self.mode = "bypassPermissions"
        for ending in (signal.SIGHUP, signal.SIGTERM):
            signal.signal(ending, self.leave)
        self.run(" ".join(options.words))

    def dialog(self, command):
        dashes, shown = "╌" * 60, "".join(f" {line}\n" for line in command)
        return (
            f"{BORDER}\n Bash command\n{dashes}\n{shown}{dashes}\n Do you want to proceed?\n"
            f" ❯ 1. Yes\n   2. Yes, and always allow access to {os.getcwd()}\n   3. No\n"
            " esc to cancel\n"
        )

    def leave(self, *_):
        """Only now does a change of mode reach the transcript."""
        if self.saved(self.id):
            self.record("permission-mode", permissionMode=self.mode)
        os._exit(0)

    def next_mode(self):
        modes = ["default", "acceptEdits", "plan", "bypassPermissions"]
        self.mode = modes[(modes.index(self.mode) + 1) % len(modes)]
        return f"{self.mode} mode on"

    def set_model(self, model):
        said = f"Set model to `{model}`"
        for text in (
            f"<command-name>/model</command-name>\n<command-args>{model}</command-args>",
            f"<local-command-stdout>{said}</local-command-stdout>",
        ):
            self.record("user", message={"role": "user", "content": text})
        return said

    def saved(self, conversation):
        return next(self.home.glob(f"projects/*/{conversation}.jsonl"), None)

    def record(self, kind, **fields):
        folder = self.home / "projects" / re.sub("[^A-Za-z0-9]", "-", os.getcwd())
        path = self.saved(self.id) or folder / f"{self.id}.jsonl"
        append(path, *self.inherited, {"type": kind, "timestamp": stamp(), **fields})
        self.inherited = []

    def opened(self):
        self.hook("SessionStart")
        self.show("idle")

    def show(self, state):
        status = {"working": "busy", "blocked": "waiting"}.get(state, state)
        source = "auto" if self.name else "derived"
        record = {"sessionId": self.id, "status": status, "name": self.name or "app-1"}
        path = self.home / f"sessions/{os.getpid()}.json"
        append(path.with_suffix(".new"), {**record, "nameSource": source})
        path.with_suffix(".new").replace(path)
        write(f"\x1b]0;{'◐' if state == 'working' else '✳'} {self.name or 'Claude Code'}\x07")

    def rename(self, name, source):
        key = "aiTitle" if source == "auto" else "customTitle"
        self.record("title", **{key: name})
        return name

    def begin(self, text):
        self.record("user", message={"content": text})

    def end(self, ending, reply):
        if ending == "interrupted":
            self.record("user", message={"content": "[Request interrupted by user]"})
        elif ending == "failed":
            self.record("assistant", message={"content": "API Error: 400"}, isApiErrorMessage=True)
            self.hook("StopFailure", error="invalid_request")
        else:
            usage = {"input_tokens": 1200, "output_tokens": 34}
            message = {"content": [{"text": reply}], "stop_reason": "end_turn", "usage": usage}
            self.record("assistant", message=message)
            self.hook("Stop", last_assistant_message=reply)


class Codex(Double):
    marker = "›"

    def __init__(self, parser):
        parser.add_argument("-c", action="append", default=[])
        for flag in ("--cd", "--add-dir", "--image"):
            parser.add_argument(flag)
        for flag in ("--no-daemon", "--no-alt-screen"):
            parser.add_argument(flag, action="store_true")
        options = parser.parse_args(sys.argv[2:])
        self.home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
        self.hooks = tomllib.loads("\n".join(options.c)).get("hooks", {})
        self.id, words = str(uuid.uuid4()), options.words
        if words[:1] in (["resume"], ["fork"]):
            how, source, *words = words
            if not self.saved(source):
                sys.exit(f"No saved session found with ID {source}")
            if how == "resume":
                self.id = source
            else:
                append(self.rollout(), *map(json.loads, [*self.saved(source).open()][1:]))
        self.run(" ".join(words))

    def saved(self, conversation):
        return next(self.home.glob(f"sessions/*/*/*/rollout-*-{conversation}.jsonl"), None)

    def dialog(self, command):
        if len(command) > 20:
            command = [*command[:20], f"[… {len(command)} lines] ^a view all"]
        return (
            "• Running\n  Would you like to run the following command?\n\n  $ "
            + "\n  ".join(command)
            + "\n\n› 1. Yes, proceed (y)\n  2. No, and tell Codex what to do differently (esc)\n"
            "\n  Press enter to confirm or esc to cancel\n"
        )

    def rollout(self):
        if not self.saved(self.id):
            path = self.home / f"sessions/2026/01/01/rollout-2026-01-01T00-00-00-{self.id}.jsonl"
            append(path, {"timestamp": stamp(), "payload": {"id": self.id, "cwd": os.getcwd()}})
        return self.saved(self.id)

    def record(self, kind, **fields):
        append(self.rollout(), {"timestamp": stamp(), "payload": {"type": kind, **fields}})

    def opened(self):
        self.announced = False

    def show(self, state):
        status = {"idle": "Ready", "working": "⠧ Working", "blocked": "[ ! ] Action Required"}
        write(f"\x1b]0;{status[state]} | {self.id[:29]}... | {self.name or self.id}\x07")

    def rename(self, name, source):
        self.rollout()
        append(self.home / "session_index.jsonl", {"id": self.id, "thread_name": name})
        return name

    def begin(self, text):
        self.record("task_started", prompt=text)
        self.record("item_completed", item={"type": "UserMessage", "content": [{"text": text}]})
        if not self.announced:
            self.announced = True
            self.hook("SessionStart")

    def end(self, ending, reply):
        if ending == "interrupted":
            self.record("turn_aborted")
            self.hook("Interrupt")
        elif ending == "failed":
            self.record("task_complete", error={"message": "API Error: 400"})
        else:
            said = {"type": "AgentMessage", "content": [{"text": reply}]}
            self.record("item_completed", item=said)
            self.record("token_count", info={"last_token_usage": {"total_tokens": 1234}})
            self.record("task_complete", last_agent_message=reply)
            self.hook("Stop", last_assistant_message=reply)


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(sys.argv[1])
    arguments.add_argument("--version", action="version", version=f"1.2.3 ({sys.argv[1]} double)")
    for flag in (*EQUIPPING[sys.argv[1]], "--model"):
        arguments.add_argument(flag, nargs="+" if flag.endswith("Tools") else None)
    arguments.add_argument(SKIPPING[sys.argv[1]], action="store_true")
    arguments.add_argument("words", nargs="*")
    if "THURBOX_SESSION" in os.environ:
        launch = {"argv": sys.argv[2:], "cwd": os.getcwd()}
        append(Path.home() / f"doubles/{os.environ['THURBOX_SESSION']}.launches", launch)
    {"claude": Claude, "codex": Codex}[sys.argv[1]](arguments)
