"""Work an agent session as its user would, and watch its state as any reader does."""

import time

from tests.support.creating import create_session
from tests.support.waiting import until
from thurbox.ops.agents import agent_of, place_of
from thurbox.ops.prompts import sending
from thurbox.ops.prompts.delivery import advance
from thurbox.ops.prompts.queue import find_prompt
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.sessions.running import restart_session
from thurbox.ops.state.readiness import ready_for_prompt
from thurbox.ops.state.refresh import refresh
from thurbox.ops.state.turns import turns
from thurbox.store.events import Event
from thurbox.store.sessions import Session
from thurbox.tmux.windows import capture, target


class Driver:
    def __init__(self, site, agent, repo):
        self.site, self.world, self.agent, self.repo = site, site.world, agent, repo

    @property
    def core(self):
        return self.world.core

    def start(self, **options):
        options = {"repo_path": self.repo, "agent": self.agent, "host": self.site.name, **options}
        return create_session(self.core, SessionRequest(**options)).session

    def ready(self, **options):
        """Start one, and wait until it can take a prompt."""
        return self.wait_ready(self.start(**options))

    def fresh(self, session):
        refresh(self.core, host=session.host)
        return Session.get_by_id(session.id)

    def until(self, session, condition):
        def holds():
            row = self.fresh(session)
            return row if condition(row) else None

        return until(holds, timeout=40, explain=lambda: self._explain(session))

    def wait(self, session, *states):
        return self.until(session, lambda row: row.state in states)

    def wait_ready(self, session):
        return self.until(session, lambda row: ready_for_prompt(self.core, row) is None)

    def wait_for_text(self, session, text):
        self.until(session, lambda row: text in self.screen(row))

    def restart(self, session, **options):
        restart_session(self.core, Session.get_by_id(session.id), **options)

    def screen(self, session):
        return capture(self.site.tmux, session.id, 500)

    def press(self, session, *keys):
        for key in keys:
            self.site.tmux.run("send-keys", "-t", target(session.id), key)

    def answer(self, session, *keys):
        time.sleep(1)  # Real CLIs ignore keys for a moment after a dialog opens.
        self.press(session, *keys)

    def paste(self, session, text):
        # Named, or tmux would paste the newest buffer, which may be another session's prompt.
        buffer = ("-b", f"typed-{session.id}")
        paste = ("paste-buffer", "-p", "-d", *buffer, "-t", target(session.id))
        self.site.tmux.run("load-buffer", *buffer, "-", ";", *paste, stdin=text.encode())

    def type(self, session, text):
        """Submit exactly this text, so that a leading slash is a command."""
        self.wait_ready(session)
        self.paste(session, text)
        time.sleep(agent_of(self.core, session).enter_pause)
        self.press(session, "Enter")

    def turn(self, session, text):
        """Submit a prompt, and return the session once its turn has ended."""
        number = turns(self.wait_ready(session).id).started + 1
        agent, place = agent_of(self.core, session), place_of(self.core, session)
        self.type(session, agent.paste_text(agent.escape_mentions(place, text)))
        return self.until(session, lambda row: turns(row.id).ended >= number)

    def deliver(self, session, text, **options):
        """Send, where nothing ticks that would try again."""
        prompt = sending.send(self.core, session, text, **options).prompt
        until(
            lambda: advance(self.core, session.id) or find_prompt(prompt.id).sent_at,
            explain=lambda: f"{find_prompt(prompt.id).held_reason}\n{self._explain(session)}",
        )
        return prompt

    def states(self, session):
        """Every state that it has been announced to be in."""
        mine = Event.select().where(Event.session_id == session.id).order_by(Event.id)
        return [e.kind.removeprefix("agent.") for e in mine if e.kind.startswith("agent.")]

    def _explain(self, session):
        row = Session.get_by_id(session.id)
        return f"{row.state} ({row.error}) after {self.states(row)}\n{self.screen(row)}"
