"""An old import path, until its last user has moved."""

from thurbox.ops.state.overview import SessionInfo as SessionInfo
