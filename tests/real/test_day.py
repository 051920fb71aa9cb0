"""A whole day's work with Claude Code and Codex, done only with the dashboard's keys."""

import re
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.real.conftest import CLIS, only
from tests.real.inbox import card_on, read_card
from tests.real.rig import Rig
from tests.support.admin import turn_off_admin
from tests.support.fleet import processes
from tests.support.terminal import Terminal
from tests.support.waiting import until
from tests.support.world import BIN
from thurbox.ops.prompts.continuing import AFTER_INTERRUPTION
from thurbox.ops.refs import deleted_sessions, find_session, live_sessions
from thurbox.ops.state.absence import left_at
from thurbox.ops.state.usage.limits import GO_ON
from thurbox.store.values import set_value

PATIENCE = 240  # Fourteen real agents share the machine.
MODULES = (
    *("core", "decorators", "exceptions", "formatting", "globals", "parser"),
    *("shell_completion", "termui", "testing", "types", "utils"),
)
BUSY, BROKEN, SCRATCH, LIMITED = MODULES[:4]  # Claude Code and Codex get every other one.
BEST = "Speed up the start"
SAID = "This ends further along than a row of the list shows, and was said while you slept"
PROJECT = {
    **{f"src/app/{name}.py": f'"""The {name}."""\n' for name in MODULES},
    "tests/test_app.py": f"from app import {', '.join(MODULES)}\n\n\ndef test_it(): ...\n",
}
PROJECT_FILE = f"""\
prepare = "sleep 3; mkdir -p .deps"
check = "test -d .deps && PYTHONPATH=src {sys.executable} -m pytest -qx -p no:asyncio"
"""
HOOKS = {
    "pre-commit": "test -d .deps && git diff --cached --check",
    "commit-msg": 'printf "\\nChecked-by: hook\\n" >>"$1"',
}


def title(module):
    return f"Document {module}"


class Day:
    def __init__(self, claude, size, files=PROJECT):
        self.world, self.site, self.repo = claude.world, claude.site, claude.repo
        self.claude, self.codex = claude, Rig(claude.world, CLIS["codex"], repo=claude.repo)
        self.size, self.tasks, self.agents = size, len(MODULES) + 1, len(MODULES) + 3
        own = {".thurbox.toml": PROJECT_FILE, ".gitignore": ".deps\n__pycache__\n"}
        self.site.commit(self.repo, files | own)
        (self.package,) = (f"src/{each.name}" for each in Path(self.repo, "src").iterdir())
        for name, script in HOOKS.items():
            (hook := Path(self.repo, ".git/hooks", name)).write_text(f"#!/bin/sh\n{script}\n")
            hook.chmod(0o755)
        turn_off_admin(self.world)

    def sees(self, *texts):
        def shown():
            screen = self.terminal.screen()
            return all(text in screen for text in texts) and screen

        return self.until(shown, texts)

    def stops_seeing(self, text):
        self.until(lambda: text not in self.terminal.screen(), f"no {text}")

    def until(self, condition, what=""):
        return until(condition, PATIENCE, lambda: f"{what}\n{self.terminal.screen()}")

    def keys(self, typed, *expected):
        self.terminal.type(typed)
        return self.sees(*expected)

    def close(self, dialog):
        self.terminal.press("Escape")
        self.stops_seeing(f"╭─ {dialog}")

    def go_to(self, name):
        """By the palette, which finds sessions too."""
        self.keys(f":{name}", f"Go to: {name}")
        self.keys("\r")
        self.stops_seeing("Go to: ")

    def open(self):
        self.terminal = Terminal(self.world, [BIN / "thurbox", self.repo], self.size)
        self.sees("1 Sessions")

    def start_tasks(self):
        self.keys("4", "No tasks yet")
        for number, module in enumerate(MODULES):
            line = "def (" if module == BROKEN else "# Documented."
            command = f"echo '{line}' >>{self.package}/{module}.py"
            command += "; echo idea >notes.txt" * (module == SCRATCH)
            agent = "codex" if number % 2 else "claude"
            self.keys(f"n\r{title(module)}\nRUN {command}\t\t{agent}\r\r", f"#{number + 1} ")
            self.stops_seeing("New task")
            if not number:
                self.keys("T", "Trust this .thurbox.toml?", "sleep 3")
                self.keys("y", "Trusted")
        command = f'echo "# METERED $THURBOX_BRANCH" >{self.package}/fast.py'
        self.keys(f"n\r{BEST}\nRUN {command}\t\tclaude:opus\t\tclaude:sonnet\rcodex\r\r")
        self.sees("3 attempts", f"◆ {self.agents}")
        self.stops_seeing("New task")

    def answer_questions(self):
        self.keys("5", "y allow")
        while "Nothing waits for you" not in self.terminal.screen():
            card = read_card(self.terminal, "$ echo ")
            self.keys("y")
            self.until(lambda answered=card: card_on(self.terminal) != answered)
        self.sees(f"● {self.agents}")

    def keep_the_best_attempt(self):
        self.keys("4G", "Enter compare")
        self.keys("\r", "claude:opus", "claude:sonnet", "codex", "not run")
        self.keys("!")
        self.until(lambda: self.terminal.screen().count("✓ passed") == 3)
        assert len(re.findall(r"\$\d+\.\d\d", self.terminal.screen())) == 2  # "mock" has no price.
        self.keys("j=", "claude:opus → claude:sonnet", "fast.py")
        self.keys("qy", "deleted 2 sessions")

    def drop_a_file(self):
        self.keys("3", "A approve")
        self.go_to(title(SCRATCH))
        self.sees("notes.txt", f"{SCRATCH}.py")
        self.keys("\t", "d drop file")
        self.keys("j", "notes.txt · 2/2")
        self.keys("d", "Dropped notes.txt")

    def land_everything(self):
        self.keys("\x1b", "* mark all")
        self.keys("*", f"approve {self.tasks}")
        self.keys("A", f"Approve {self.tasks} sessions")
        self.keys("\r", "⇥")
        self.keys("Q", "Merge queue")
        self.sees("the check fails")
        self.close("Merge queue")
        self.stops_seeing("⇥")
        self.keys("5", f"{title(BROKEN)} · turned back")
        read_card(self.terminal, "SyntaxError")
        self.keys("F", "Handed to")
        self.until(lambda: "SyntaxError" in self.codex.prompts()[-1])
        self.keys("1")
        self.go_to(title(BROKEN))
        self.keys(f"pRUN sed -i 's/^def ($/# Documented./' {self.package}/{BROKEN}.py\r", "◆ 1")
        self.stops_seeing("╭─ Prompt")
        self.keys("5", "y allow")
        read_card(self.terminal, "$ sed")
        self.keys("y", "Nothing waits for you")
        self.until(lambda: find_session(title(BROKEN)).state == "done")
        self.keys("3")
        self.go_to(title(BROKEN))
        self.sees("# Documented.", "A approve")
        self.keys("A", "How")
        self.keys("\r", f"Merged {title(BROKEN)} into main")

    def hit_a_usage_limit(self):
        self.keys("1")
        self.go_to(title(LIMITED))
        self.keys("pLIMIT 20\r", "limit")
        self.stops_seeing("╭─ Prompt")
        self.until(lambda: self.codex.prompts()[-1].strip() == GO_ON)

    def go_away_and_reboot(self):
        self.go_to(title(BUSY))
        self.keys("pSLOW 600\r", "tick")
        self.stops_seeing("╭─ Prompt")
        self.terminal.type("q")
        self.terminal.wait_for_exit()
        self.codex.turn(find_session(title(LIMITED)), SAID)
        set_value("operator_left_at", left_at() - 3_600_000)
        models = processes(self.world, "mock_model.py")
        while running := [each for each in processes(self.world, "") if each not in models]:
            for process in running:
                with suppress(psutil.NoSuchProcess):
                    process.kill()

    def catch_up(self):
        self.open()
        self.sees("While you were away", f"{self.tasks} landed")
        self.close("While you were away")
        self.sees(f"{self.tasks} sessions stopped")
        self.keys("R", "1 session was interrupted")
        self.keys("c")
        self.until(lambda: self.claude.prompts()[-1].strip() == AFTER_INTERRUPTION)
        self.keys("\\while you", "╭─ Search", "while you slept")
        self.close("Search")

    def clean_up(self):
        self.until(lambda: {s.state for s in live_sessions()} <= {"idle", "done"})
        self.keys(":merged\r", f"Delete {self.tasks} sessions?")
        self.keys("y", f"Deleted {self.tasks} sessions")
        self.keys("X", f"Purge {self.agents} deleted sessions")
        self.keys("y", f"Purged {self.agents} sessions")


@only("claude")
@pytest.mark.timeout(1200)
@pytest.mark.parametrize("size", [(200, 50), (100, 30)], ids=["200x50", "100x30"])
def test_the_day(rig, size):
    day, git = Day(rig, size), rig.site.git
    day.open()
    day.start_tasks()
    day.answer_questions()
    day.keep_the_best_attempt()
    day.drop_a_file()
    day.land_everything()
    day.hit_a_usage_limit()
    day.go_away_and_reboot()
    day.catch_up()
    day.clean_up()

    for module in MODULES:
        assert Path(rig.repo, day.package, f"{module}.py").read_text().endswith("\n# Documented.\n")
    assert "sonnet" in Path(rig.repo, day.package, "fast.py").read_text()
    assert not Path(rig.repo, "notes.txt").exists()
    assert git(rig.repo, "status", "--porcelain") == ""
    assert git(rig.repo, "log", "--no-merges", "--format=%B").count("Checked-by") == day.tasks
    assert not (live_sessions() or deleted_sessions())
