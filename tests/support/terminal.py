"""A real terminal for running the dashboard in: a tmux server of the test's own."""

import itertools
import subprocess
import sys

from tests.support.waiting import until

_numbers = itertools.count()


class Terminal:
    def __init__(self, world, argv, size=(120, 36), env=None):
        self.world = world
        self.socket = f"terminal{next(_numbers)}"
        if sys.platform == "darwin":  # Keeps the dashboard off the user's own clipboard.
            env = {"SSH_CONNECTION": "test", **(env or {})}
        variables = [f"{name}={value}" for name, value in (env or {}).items()]
        self.tmux(
            *("start-server", ";", "set", "-g", "status", "off", ";"),
            *("set", "-g", "remain-on-exit", "on", ";", "set", "-s", "escape-time", "0", ";"),
            *("set", "-s", "default-terminal", "tmux-256color", ";"),
            *("new-session", "-d", "-x", size[0], "-y", size[1], "-c", world.home),
            *("env", *variables, *argv, ";"),
            *("resize-window", "-x", size[0], "-y", size[1]),  # tmux 3.2 ignores the size above.
        )

    def tmux(self, *args, stdin=None):
        command = ["tmux", "-u", "-L", self.socket, "-f", "/dev/null", *map(str, args)]
        done = subprocess.run(
            command, input=stdin, env=self.world.env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def press(self, *keys):
        """Keys by their tmux names."""
        self.tmux("send-keys", *keys)

    def type(self, text):
        """Exact bytes, escape sequences included."""
        self.tmux("send-keys", "-H", *(f"{byte:02x}" for byte in text.encode()))

    def paste(self, text):
        self.tmux("load-buffer", "-", ";", "paste-buffer", "-p", "-d", stdin=text)

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)

    def screen(self, ansi=False):
        return self.tmux("capture-pane", "-p", *(["-e", "-N"] if ansi else []))

    def value(self, name):
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def wait_for(self, *texts):
        """Wait until all the texts are on screen at once, and return that screen."""

        def shown():
            screen = self.screen()
            return screen if all(text in screen for text in texts) else None

        return until(shown, explain=lambda: f"{texts} in:\n{self.screen()}")

    def wait_until_gone(self, text):
        until(lambda: text not in self.screen(), explain=self.screen)

    def wait_for_exit(self):
        until(lambda: self.value("pane_dead") == "1", explain=self.screen)
