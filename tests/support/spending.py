"""Sessions of the CLI doubles, to whose transcripts a test adds what the real CLIs write."""

import json
import uuid
from datetime import UTC, datetime

from tests.support import doubles
from tests.support.driver import Driver
from thurbox.agents.usage import meter_of
from thurbox.ops.actions.usage import get_usage
from thurbox.ops.agents import place_of
from thurbox.store.database import now

# Dollars for a million tokens: 3 of input, 15 of output, 0.30 read from the cache, 3.75 written.
SONNET = "claude-sonnet-4-5"
KINDS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


def iso(moment=None):
    return datetime.fromtimestamp((moment or now()) / 1000, UTC).isoformat(timespec="milliseconds")


def answer(fresh=0, output=0, read=0, written=0, *, id=None, model=SONNET, at=None, **more):
    """A line of Claude Code's."""
    usage = {"input_tokens": fresh, "output_tokens": output, **more}
    usage |= {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
    message = {"id": id or str(uuid.uuid4()), "model": model, "usage": usage}
    return {"type": "assistant", "timestamp": iso(at), "message": message}


def refusal(until):
    """Claude Code's line for a usage limit."""
    limit = {"status": "rejected", "resetsAt": until // 1000, "rateLimitType": "five_hour"}
    return {**answer(model="<synthetic>"), "quotaLimits": limit, "isApiErrorMessage": True}


def tokens(row):
    return tuple(row[kind] for kind in KINDS)


class Spending(Driver):
    def __init__(self, site, agent, repo=None):
        doubles.install(site.world, agent)
        super().__init__(site, agent, repo or site.repo())

    def begun(self, name, **options):
        """A session that has had a turn, for which the double records no cost."""
        return self.turn(self.start(name=name, **options), "hello")

    def transcript(self, session):
        place = place_of(self.core, session)
        return meter_of(self.agent).transcript(place, session.agent_session_id)

    def add(self, session, *lines, path=None):
        path = path or self.transcript(session)
        added = (line if isinstance(line, bytes) else json.dumps(line).encode() for line in lines)
        self.site.host.write(path, (self.site.host.read(path) or b"") + b"\n".join([*added, b""]))

    def usage(self, by="session", since=None):
        return {row["key"]: row for row in get_usage(self.core, by, since).result}

    def hit_limit(self, session, until):
        session = self.turn(session, "FAIL")
        self.add(session, refusal(until))
        self.usage()
        return self.fresh(session)
