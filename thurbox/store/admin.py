"""How the Admin session is told from the others."""

from thurbox.store.database import db
from thurbox.store.sessions import Session

# In a session's `mcp_servers`: thurbox's own, with all of its tools allowed.
OWN_SERVER = "thurbox-admin"

# The session's own id is random, as it marks processes on a machine that installations share.
ADMIN_PROJECT = "adadadad-0000-4000-8000-000000000000"

# A condition on a row of `session`: it is Admin, and nobody has given it a turn or a prompt.
DORMANT = f"""(project_id = '{ADMIN_PROJECT}'
    AND NOT EXISTS (SELECT 1 FROM agent_status WHERE session_id = session.id AND started > 0)
    AND NOT EXISTS (SELECT 1 FROM prompt WHERE session_id = session.id))"""


def is_dormant(session_id: str) -> bool:
    """Whether this session is an Admin that has had no turn and no prompt."""
    query = f"SELECT 1 FROM session WHERE id = ? AND {DORMANT}"
    return db.execute_sql(query, (session_id,)).fetchone() is not None


def is_admin(project_id: str) -> bool:
    return project_id == ADMIN_PROJECT


def is_untouched(session: Session) -> bool:
    """Whether it is an Admin that the operator has not used yet, and which so never needs them."""
    return is_admin(session.project_id) and is_dormant(session.id)
