"""What is left for a tick to do, in one query that is cheap enough for every CLI call."""

from typing import NamedTuple

from thurbox.model import AWAY, BUSY, ENDED, NO_TURN_SEEN, OPEN_IN_QUEUE, PromptStatus, State
from thurbox.store import host_upgrades
from thurbox.store.admin import DORMANT
from thurbox.store.boxes import IDLE_PODS, WITHOUT_POD
from thurbox.store.database import db, now, sql_list

EVENT_CURSOR = "event_cursor"
NEXT_SLEEP = "next_sleep"  # when an agent may next be due to sleep


class Pending(NamedTuple):
    """Which kinds of work are waiting for a tick."""

    unfinished: bool  # an operation that is under way, or was killed
    deleted: bool
    prompts: bool
    tasks: bool
    dependents: bool  # tasks that wait for the work of others to land
    schedules: bool
    agents: bool  # one whose next change of state someone should hear about
    sleep: bool
    events: bool
    landings: bool  # in the merge queue
    upgrades: bool  # of what the last release left on a host
    spares: bool  # a project has been asked for more spare worktrees
    services: bool  # that start once their session's setup has ended
    pods: bool  # in which no session runs


_QUERY = f"""SELECT
    EXISTS (SELECT 1 FROM session WHERE phase IN ('creating', 'reaping', 'restoring', 'purging'))
        OR EXISTS (SELECT 1 FROM task WHERE step IN ('new', 'starting'))
        OR EXISTS (SELECT 1 FROM step WHERE state = 'doing'),
    EXISTS (SELECT 1 FROM session WHERE phase = 'deleted'),
    EXISTS (SELECT 1 FROM prompt JOIN session ON session.id = session_id
        WHERE open = 1 AND phase = 'live'
        AND (status != '{PromptStatus.QUEUED}' OR loaded_in NOT NULL
            OR state NOT IN {sql_list(ENDED)})),
    EXISTS (SELECT 1 FROM task WHERE step IN ('waiting', 'first_turn')),
    EXISTS (SELECT 1 FROM task WHERE step = 'after'),
    EXISTS (SELECT 1 FROM schedule WHERE status = 'pending'),
    EXISTS (SELECT 1 FROM session WHERE phase = 'live' AND (
        state IN {sql_list(BUSY)} AND NOT {DORMANT}
        OR sleep = 'waking'
        OR state = '{State.RUNNING}' AND parent_id NOT NULL
        OR host != 'local' AND NOT {WITHOUT_POD} AND (
            state NOT IN {sql_list(ENDED)} OR state = '{State.EXITED}'
            AND id IN (SELECT session_id FROM service WHERE status = 'running')))),
    EXISTS (SELECT 1 FROM value WHERE key = '{NEXT_SLEEP}' AND json_extract(value, '$') <= :now),
    EXISTS (SELECT 1 FROM event WHERE id > coalesce(
        (SELECT CAST(value AS INTEGER) FROM value WHERE key = '{EVENT_CURSOR}'), 0)),
    EXISTS (SELECT 1 FROM queue_entry WHERE status IN {sql_list(OPEN_IN_QUEUE)}),
    EXISTS ({host_upgrades.DUE}),
    EXISTS (SELECT 1 FROM spare_pool WHERE asked != answered),
    EXISTS (SELECT 1 FROM service JOIN session ON session.id = session_id
        WHERE status = 'queued' AND phase = 'live' AND NOT never_ran
        AND state NOT IN {sql_list(ENDED | AWAY)}),
    EXISTS ({IDLE_PODS})
"""


_PROMPT_NEWS = f"""SELECT session.id, name,
    state IN {sql_list([*NO_TURN_SEEN, State.RUNNING])}
        OR max(steer AND status = '{PromptStatus.QUEUED}'),
    json_array(state, state_since, session.launch_id, started, ended,
        group_concat(prompt.id || status || released || origin),
        EXISTS (SELECT 1 FROM message WHERE to_session_id = session.id AND read_at IS NULL))
    FROM prompt JOIN session ON session.id = prompt.session_id
    LEFT JOIN agent_status ON agent_status.session_id = session.id
    WHERE open = 1 AND phase = 'live' GROUP BY session.id
"""


class QueueSummary(NamedTuple):
    """What a tick needs in order to tell whether a session's prompts may have to move on."""

    session_id: str
    name: str
    may_change_unseen: bool  # by a timeout, or on its screen
    digest: str  # of all else that decides what happens to its prompts


def queue_summaries() -> list[QueueSummary]:
    """A summary for each session that has open prompts."""
    return [QueueSummary(*row) for row in db.execute_sql(_PROMPT_NEWS).fetchall()]


def pending_work() -> Pending:
    return Pending(*map(bool, db.execute_sql(_QUERY, {"now": now()}).fetchone()))


def remote_hosts() -> list[str]:
    """The other hosts that have live sessions of which there can be news."""
    query = f"""SELECT DISTINCT host FROM session
        WHERE phase = 'live' AND host != 'local' AND NOT {WITHOUT_POD}"""
    return [host for (host,) in db.execute_sql(query)]
