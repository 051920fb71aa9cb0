"""Keeping each host within `max_awake_agents`, by putting the longest rested to sleep."""

from collections import defaultdict

from thurbox.model import OFFLINE, READY, State
from thurbox.ops.core import Core
from thurbox.ops.keeper_launch import set_alarm
from thurbox.ops.log import logged
from thurbox.ops.review.idle_pods import give_back_pod_of
from thurbox.ops.sessions.sleep import try_to_sleep
from thurbox.store.admin import ADMIN_PROJECT
from thurbox.store.boxes import KUBERNETES, Box
from thurbox.store.database import now
from thurbox.store.pending import NEXT_SLEEP
from thurbox.store.sessions import Phase, Session, Sleep
from thurbox.store.values import Value, get_value, set_value

# One that had to stay awake is asked again after as long as it must rest, within these bounds.
_SOONEST_RETRY_MS, _LATEST_RETRY_MS = 2_000, 300_000
_NEEDED = (
    *(Session.id, Session.name, Session.host, Session.state, Session.state_since),
    *(Session.launched_at, Session.last_used_at),
)


class Bedtime:
    """Decides which agents sleep, and when to look again."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._retry_at: dict[str, int] = {}
        self._next_look: int | None = None

    @property
    def is_due(self) -> bool:
        return self._next_look is not None and self._next_look <= now()

    def look(self) -> None:
        """Put to sleep those that are due, and set an alarm for the next that may be."""
        self._next_look = None
        limit = self._core.config.settings.max_awake_agents
        crowds = [agents for agents in _awake_by_host().values() if 0 < limit < len(agents)]
        self._retry_at = {key: at for key, at in self._retry_at.items() if at > now()}
        times = [time for agents in crowds if (time := self._thin(agents, len(agents) - limit))]
        self._next_look = min(times, default=None)
        if self._next_look != get_value(NEXT_SLEEP):
            set_alarm(self._core, self._next_look)
            if self._next_look:
                set_value(NEXT_SLEEP, self._next_look)
            else:
                Value.delete().where(Value.key == NEXT_SLEEP).execute()

    def _thin(self, agents: list[Session], excess: int) -> int | None:
        """Put up to `excess` agents to sleep. If some are left over, returns when to go on."""
        rest = self._core.config.settings.sleep_after_secs * 1000
        retry = min(max(rest, _SOONEST_RETRY_MS), _LATEST_RETRY_MS)
        later = []
        for session in sorted((s for s in agents if s.state in READY), key=_resting_since):
            due = max(_resting_since(session) + rest, self._retry_at.get(session.id, 0))
            if due > now():
                later.append(due)
            elif not self._falls_asleep(session):
                self._retry_at[session.id] = now() + retry
                later.append(self._retry_at[session.id])
            elif not (excess := excess - 1):
                return None
        return min(later, default=None)

    def _falls_asleep(self, session: Session) -> bool:
        with logged(self._core, f"putting {session.name} to sleep"):
            if try_to_sleep(self._core, session) is None:
                give_back_pod_of(self._core, session)
                return True
        return False


def _awake_by_host() -> dict[str, list[Session]]:
    """The agents that run on each host or cluster. Shells, commands and Admin do not count."""
    awake = Session.select(*_NEEDED).where(
        Session.phase == Phase.LIVE,
        Session.state.not_in([*OFFLINE, State.RUNNING]),
        Session.sleep.is_null() | (Session.sleep == Sleep.WAKING),
        Session.project_id != ADMIN_PROJECT,
    )
    by_host = defaultdict(list)
    pods = Box.select(Box.host, Box.image).where(Box.engine == KUBERNETES)
    clusters = {box.host: box.image for box in pods}
    for session in awake:
        by_host[clusters.get(session.host, session.host)].append(session)
    return by_host


def _resting_since(session: Session) -> int:
    """When it last ended a turn, woke or was looked at."""
    return max(session.state_since, session.launched_at or 0, session.last_used_at)
