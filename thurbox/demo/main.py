"""Running the demo from start to end."""

import subprocess
import sys
from contextlib import suppress

from thurbox.demo.home import scratch_home
from thurbox.demo.stage import fill_queue, set_stage
from thurbox.errors import ThurboxError


def run_demo() -> int:
    """Open a dashboard on the demo, and give its exit code once all of it has gone."""
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise ThurboxError("the demo needs a terminal")
    print("Starting scripted agents in a scratch home. Nothing of yours is read or changed.")
    with scratch_home() as home:
        core, sessions = set_stage(home)
        with subprocess.Popen([sys.executable, "-Pm", "thurbox.tui"], cwd=home) as dashboard:
            with suppress(ThurboxError):  # The user may have got to those sessions first.
                fill_queue(core, sessions)
            code = dashboard.wait()
    print("The demo is cleared away. For real agents, run thurbox in one of your repositories.")
    return code
