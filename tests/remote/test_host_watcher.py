"""A quiet host is not asked, and yet all that happens there is noticed."""

import pytest

from tests.support.fleet import Fleet, ticking
from tests.support.site import hidden_site
from tests.support.waiting import until
from thurbox.ops.prompts.mail import read_inbox, send_message
from thurbox.ops.remote.relay import spool
from thurbox.ops.runtime import host_watcher
from thurbox.store.sessions import Session

pytestmark = pytest.mark.thorough


@pytest.fixture
def looks(monkeypatch):
    """Whether each look left nothing to see; None for each time that a host had no news."""
    log, look, listen = [], host_watcher.refresh_host, host_watcher.HostWatcher._listen

    def looking(*args, **options):
        log.append(is_quiet := look(*args, **options))
        return is_quiet

    def listening(self, name, post):
        listen(self, name, post)
        if post.next_look:
            log.append(None)

    monkeypatch.setattr(host_watcher, "refresh_host", looking)
    monkeypatch.setattr(host_watcher.HostWatcher, "_listen", listening)
    monkeypatch.setattr(host_watcher, "_CHECKS", 1)
    return log


def test_each_kind_of_news_ends_the_quiet(world, core, looks):
    fleet = Fleet(site := hidden_site(world))
    steps = (
        "thurbox-cli message send --to worker --kind note --body hello --no-wake",
        "thurbox-cli session signal --state working",
        "exit 3",
    )
    script = "".join(
        f"mkfifo ~/{n}; cat ~/{n}; {step} >/dev/null\n" for n, step in enumerate(steps)
    )
    worker = fleet.command("sh", "-c", script, name="worker")

    def when_quiet(action):
        looks.clear()
        until(lambda: looks[-1:] == [None], explain=lambda: looks)
        action()

    def step(number):
        when_quiet(lambda: site.sh(f"until [ -p {number} ]; do sleep 0.02; done; : >{number}"))

    with ticking(core):
        when_quiet(lambda: send_message(core, worker, "note", "from here", wake=False))
        until(lambda: f"{worker.id} 1 " in site.read(f"{spool(site.host)}/roster"))
        step(0)
        until(lambda: len(read_inbox(core, worker)) == 2)
        step(1)
        until(lambda: Session.get().state == "working")
        step(2)
        until(lambda: Session.get().exit_code == 3)
